package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// side is a copy of one revision, with the toolchain that its go.mod selects.
type side struct {
	tree      *checkout.Tree
	dir       string // the user's folder, in the copy
	scratch   string
	env       []string
	goroot    string
	version   string            // of Go
	modules   map[string]string // the folder of each module in the copy
	hasModule bool
	ldflags   string // the user's own, from GOFLAGS
	linker    string // the linker's help text, which lists its flags
}

func (g *gate) openSide(ctx context.Context, index int, commit string) (*side, error) {
	// Names of one length give both sides' processes the same arguments and environment size.
	s := &side{scratch: filepath.Join(g.scratch, [2]string{"base", "head"}[index]), modules: map[string]string{}}
	var err error
	if s.tree, err = g.repo.Export(ctx, commit, s.scratch+"-src"); err != nil {
		return nil, fmt.Errorf("copying %s: %w", sideName(index), err)
	}
	s.dir = filepath.Join(s.tree.Root, g.repo.Dir)
	temp := filepath.Join(s.scratch, "tmp")
	if err := errors.Join(os.MkdirAll(temp, 0o755), os.MkdirAll(s.dir, 0o755)); err != nil {
		return nil, err
	}
	// A go command that is killed leaves its work folder behind.
	s.env = []string{"GOTMPDIR=" + temp}
	if work := os.Getenv("GOWORK"); filepath.IsAbs(work) {
		s.env = append(s.env, "GOWORK="+s.tree.Mirror(work))
	}

	out, err := s.goCommand(ctx, s.dir, "env", "GOMOD", "GOWORK", "GOROOT", "GOFLAGS", "GOVERSION")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("the go command is not on the PATH: install Go")
	}
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", sideName(index), err)
	}
	values := append(strings.Split(string(out), "\n"), "", "", "", "")
	gomod, gowork, goroot, goflags := values[0], values[1], values[2], values[3]
	s.goroot, s.version = goroot, values[4]
	s.hasModule = gomod != "" && gomod != os.DevNull || gowork != "" && gowork != "off"
	// As go test does. With -trimpath, a test has no other way to find its toolchain.
	s.env = append(s.env, "GOROOT="+goroot, "PATH="+filepath.Join(goroot, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	for _, flag := range slices.Concat(strings.Fields(goflags), g.BuildFlags) {
		if value, ok := strings.CutPrefix(strings.TrimLeft(flag, "-"), "ldflags="); ok {
			s.ldflags = value
		}
	}
	if _, err := s.goCommand(ctx, s.dir, "tool", "link", "-help"); err != nil {
		s.linker = err.Error() // help goes to standard error, with exit status 2
	}
	return s, ctx.Err()
}

// goCommand returns standard output. Its error holds standard error.
func (s *side) goCommand(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := groupCommand(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), s.env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && stderr.Len() > 0:
		return nil, errors.New(s.relative(strings.TrimSpace(stderr.String())))
	}
	return out, err
}

// relative makes the paths in a message relative to the repository, since the copy will be gone.
func (s *side) relative(message string) string {
	return strings.ReplaceAll(message, s.tree.Root+string(filepath.Separator), "")
}
