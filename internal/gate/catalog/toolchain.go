package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// oldestGo is what the code that is compiled into users' binaries needs.
const oldestGo = "go1.23"

// enter asks the go command which toolchain and workspace hold in a folder.
func (s *side) enter(ctx context.Context, dir string) (work plan.Workplace, t plan.Toolchain, err error) {
	work.Dir = dir
	var env struct{ GOMOD, GOWORK, GOROOT, GOFLAGS, GOVERSION, GOTOOLCHAIN string }
	ask := func() error {
		out, err := s.Go(ctx, work, "env", "-json", "GOMOD", "GOWORK", "GOROOT", "GOFLAGS", "GOVERSION", "GOTOOLCHAIN")
		if err != nil {
			return err
		}
		return json.Unmarshal(out, &env)
	}
	if err := ask(); err != nil {
		return work, t, err
	}
	if env.GOWORK != "" && env.GOWORK != "off" && leavesOut(env.GOWORK, moduleOf(dir)) {
		work.Env = []string{"GOWORK=off"}
		if err := ask(); err != nil {
			return work, t, err
		}
	}
	running, _, _ := strings.Cut(env.GOVERSION, " ")
	if version.IsValid(running) && version.Compare(running, oldestGo) < 0 {
		return work, t, fmt.Errorf("the go command is %s, and the gate needs Go 1.23 or later: install a newer Go, which also builds a module with an older go line", running)
	}
	text, _ := os.ReadFile(env.GOMOD)
	if file, err := modfile.Parse(env.GOMOD, text, nil); err == nil && file.Toolchain != nil && version.IsValid(running) &&
		version.Compare(file.Toolchain.Name, running) > 0 && !strings.HasSuffix(env.GOTOOLCHAIN, "auto") {
		s.log.Warn("%s of %s asks for the toolchain %s, but GOTOOLCHAIN=%s overrides that, so it is built with %s; GOTOOLCHAIN=auto follows it",
			filepath.ToSlash(s.Relative(env.GOMOD)), s.Name, file.Toolchain.Name, env.GOTOOLCHAIN, running)
	}
	flags := slices.Concat(splitFlags(env.GOFLAGS), s.req.BuildFlags, s.Own.Flags)
	return work, plan.Toolchain{Root: env.GOROOT, Version: env.GOVERSION, LinkFlags: toolFlags(flags, "ldflags"), CompileFlags: toolFlags(flags, "gcflags")}, nil
}

// leavesOut reports whether a go.work file does not use the module. One that does not parse is for the go command to refuse.
func leavesOut(workFile, module string) bool {
	text, _ := os.ReadFile(workFile)
	file, err := modfile.ParseWork(workFile, text, nil)
	return err == nil && !slices.ContainsFunc(file.Use, func(use *modfile.Use) bool {
		return filepath.IsAbs(use.Path) || filepath.Join(filepath.Dir(workFile), use.Path) == module
	})
}

// splitFlags splits GOFLAGS as the go command does: at spaces, but a field may stand in either kind of quotes.
func splitFlags(text string) (fields []string) {
	const blank = " \t\r\n"
	for text = strings.TrimLeft(text, blank); text != ""; text = strings.TrimLeft(text, blank) {
		ends := blank
		if text[0] == '"' || text[0] == '\'' {
			ends, text = text[:1], text[1:]
		}
		end := strings.IndexAny(text, ends)
		if end < 0 {
			return append(fields, text)
		}
		fields, text = append(fields, text[:end]), text[end+1:]
	}
	return fields
}

// toolFlags returns the last -ldflags or -gcflags, without the package pattern that may stand before them.
func toolFlags(flags []string, name string) (last string) {
	for i, flag := range flags {
		if value, ok := strings.CutPrefix(strings.TrimLeft(flag, "-"), name+"="); ok {
			last = value
		} else if strings.TrimLeft(flag, "-") == name && i+1 < len(flags) {
			last = flags[i+1]
		}
	}
	if last = strings.TrimSpace(last); !strings.HasPrefix(last, "-") {
		_, last, _ = strings.Cut(last, "=")
	}
	return last
}
