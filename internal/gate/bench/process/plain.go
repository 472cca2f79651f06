package process

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// GoTest is the real plan.GoTest. Its binaries have no overlay, and run with the user's own temporary folder.
type GoTest struct {
	plan.Request
	Pool *Pool

	mu       sync.Mutex
	binaries map[*plan.Target]string
}

// Fails implements plan.GoTest. What does not build, or is stopped for its time, has not been seen to fail.
func (g *GoTest) Fails(ctx context.Context, c *plan.Case, runs int, once bool, limit time.Duration) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.Pool.Close() // an idle process may hold a port or a lock
	t := c.Package.Targets[plan.Base]
	binary := g.binary(ctx, t)
	args := []string{"-test.run=^$", "-test.bench=" + plan.ExactPattern(g.Pool.names.inCopy(t, c.Names[plan.Base]))}
	if once {
		args = append(args, "-test.benchtime=1x")
	}
	for began := time.Now(); binary != "" && runs > 0 && time.Since(began) < limit; runs-- {
		if g.fails(ctx, t, binary, append(args, g.TestFlags()...)) {
			return true
		}
	}
	return false
}

func (g *GoTest) fails(ctx context.Context, t *plan.Target, binary string, args []string) bool {
	ctx, cancel := context.WithTimeout(ctx, g.Timeout)
	defer cancel()
	cmd := proc.Command(ctx, binary, args...)
	cmd.Dir = cmp.Or(t.RunDir, t.Dir)
	cmd.Env = slices.Concat(cmd.Environ(), t.Tree.Own.Env, t.Work.Env, toolchainVariables(t), t.RunEnv)
	// Package testing exits with 0 when a benchmark fails after its first iteration.
	out, _ := cmd.CombinedOutput()
	return ctx.Err() == nil && (cmd.ProcessState != nil && !cmd.ProcessState.Success() || bytes.Contains(out, []byte("--- FAIL: ")))
}

func (g *GoTest) binary(ctx context.Context, t *plan.Target) string {
	if t == nil {
		return ""
	}
	if binary, built := g.binaries[t]; built {
		return binary
	}
	if g.binaries == nil {
		g.binaries = map[*plan.Target]string{}
	}
	g.Pool.Log.Tick("building %s as go test does, to see whether it fails there too", t.ImportPath)
	binary := filepath.Join(t.Tree.Scratch, fmt.Sprintf("plain%d.test.exe", len(g.binaries)))
	_, err := t.Tree.Go(ctx, t.Work, slices.Concat([]string{"test", "-c", "-o", binary, "-vet=off"}, g.BuildFlags, t.Tree.Own.Flags, []string{t.ImportPath})...)
	if err != nil {
		binary = ""
	}
	g.binaries[t] = binary
	return binary
}

// toolchainVariables are set by go test too. With -trimpath, a test has no other way to find its toolchain.
func toolchainVariables(t *plan.Target) []string {
	return []string{"GOROOT=" + t.Toolchain.Root, "PATH=" + filepath.Join(t.Toolchain.Root, "bin") + string(os.PathListSeparator) + t.Tree.Getenv("PATH")}
}
