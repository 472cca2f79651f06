package plan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// ErrNoGo means that the go command is not installed.
var ErrNoGo = errors.New("the go command is not on the PATH: install Go")

// Go runs the go command in the copy, and returns its standard output. Its error holds standard error.
func (t *Tree) Go(ctx context.Context, at Workplace, args ...string) ([]byte, error) {
	out, _, err := t.GoAloud(ctx, at, args...)
	return out, err
}

// GoAloud is Go, but also returns the standard error of a command that succeeds.
func (t *Tree) GoAloud(ctx context.Context, at Workplace, args ...string) (out []byte, remarks string, err error) {
	cmd := proc.Command(ctx, t.goCommand(), args...)
	cmd.Dir = at.Dir
	cmd.Env = slices.Concat(cmd.Environ(), t.Env, at.Env)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err = cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, "", ErrNoGo
	case err != nil && stderr.Len() > 0:
		return nil, "", errors.New(t.Relative(strings.TrimSpace(stderr.String())))
	}
	return out, stderr.String(), err
}

// Getenv returns a variable as this side's processes have it.
func (t *Tree) Getenv(name string) string {
	for _, entry := range slices.Backward(t.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}

// goCommand lets a side choose its Go by a GOROOT or a PATH of its own.
func (t *Tree) goCommand() string {
	var folders []string
	if root := t.Getenv("GOROOT"); root != os.Getenv("GOROOT") && root != "" {
		return filepath.Join(root, "bin", "go")
	} else if path := t.Getenv("PATH"); path != os.Getenv("PATH") {
		folders = filepath.SplitList(path)
	}
	for _, folder := range folders {
		if found, err := exec.LookPath(filepath.Join(folder, "go")); err == nil {
			return found
		}
	}
	return "go"
}

// Debug returns the variable GODEBUG with more settings.
func (t *Tree) Debug(settings string) string {
	return "GODEBUG=" + strings.TrimPrefix(t.Getenv("GODEBUG")+","+settings, ",")
}

// Locate finds a file that a stack or a profile names in one side's copy, or
// returns "". The name may be the other side's, or from a build with -trimpath.
func (s *Snapshot) Locate(side int, file string) (path string) {
	tree := s.Trees[side]
	for _, other := range append(s.Trees[:], s.Copies...) {
		if rel := other.Relative(filepath.FromSlash(file)); rel != filepath.FromSlash(file) {
			return filepath.Join(tree.Root, rel)
		}
	}
	longest := ""
	for module, dir := range tree.Modules {
		if rest, ok := strings.CutPrefix(file, module); ok && len(module) > len(longest) && (strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, "@")) {
			_, rest, _ = strings.Cut(rest, "/")
			if _, err := os.Stat(filepath.Join(dir, rest)); err == nil {
				longest, path = module, filepath.Join(dir, rest)
			}
		}
	}
	return path
}

// Shown names such a file from the repository's root, if it lies in the repository.
func (s *Snapshot) Shown(file string) string {
	return filepath.ToSlash(s.Trees[Head].Relative(cmp.Or(s.Locate(Head, file), file)))
}

// FirstLines cuts a message short.
func FirstLines(text string, n int) string {
	lines := strings.SplitN(strings.TrimSpace(text), "\n", n+1)
	if len(lines) > n {
		lines[n] = "..."
	}
	return strings.Join(lines, "\n")
}
