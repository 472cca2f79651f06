package standin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// build returns the package as it is measured, or nil after a warning.
// A test file that does not compile against the change is left out on both sides.
func (f *Finder) build(ctx context.Context, listed *plan.Package) (*plan.Package, error) {
	const mostTries = 4
	var dropped []string
	for try := 1; ; try++ {
		p := f.prepare(listed, dropped)
		f.Log.Step("building the tests of %s", p.Path)
		err := f.Builder.Link(ctx, p, 0)
		if err == nil || ctx.Err() != nil {
			if len(dropped) > 0 {
				f.Log.Warn("both sides run the base's tests, but those in %s of %s are left out, as they do not compile against the change", strings.Join(dropped, ", "), p.Path)
			}
			return p, ctx.Err()
		}
		before := len(dropped)
		files, _ := os.ReadDir(listed.Targets[plan.Base].Dir)
		for _, file := range files {
			if name := file.Name(); strings.HasSuffix(name, "_test.go") && blames(err.Error(), name) && !slices.Contains(dropped, name) {
				dropped = append(dropped, name)
			}
		}
		if len(dropped) == before || try == mostTries {
			f.Log.Warn("the tests of %s are left out: %s", p.Path, plan.FirstLines(err.Error(), 4))
			return nil, nil
		}
	}
}

func blames(message, file string) bool {
	return strings.Contains(message, "/"+file+":") || strings.Contains(message, "\n"+file+":")
}

// prepare gives both sides the base's tests and test data, so that only the code under test differs.
func (f *Finder) prepare(listed *plan.Package, dropped []string) *plan.Package {
	p, base := *listed, listed.Targets[plan.Base]
	for side := range p.Targets {
		t := *listed.Targets[side]
		// A test runs much code for each call of ours. On another core each time, or scattered over many pages, that call would be all cache misses.
		t.RunEnv, t.Unshuffled = []string{"GOMAXPROCS=1"}, true
		t.Overlay, t.Functions = f.stopwatches(&t, side), slices.DeleteFunc(slices.Clone(base.Functions), func(fn plan.Function) bool {
			return slices.Contains(dropped, filepath.Base(fn.File))
		})
		for _, name := range f.Snapshot.Changes {
			data := strings.Contains("/"+name, "/testdata/")
			if file := filepath.Join(t.Tree.Root, name); side == plan.Head && (data || strings.HasSuffix(name, "_test.go") && filepath.Dir(file) == t.Dir) {
				text, _ := os.ReadFile(filepath.Join(base.Tree.Root, name)) // a new file is removed
				if t.Overlay[file] = string(text); data {
					t.RunDir = base.Dir
				}
			}
		}
		for _, name := range dropped {
			t.Overlay[filepath.Join(t.Dir, name)] = ""
		}
		p.Targets[side] = &t
	}
	return &p
}

// stopwatches returns the files of the edited functions, each of which starts with a call of the worker.
// Lines keep their numbers. A function of one side alone gets none, since it would cost that side alone.
func (f *Finder) stopwatches(t *plan.Target, side int) map[string]string {
	byFile := map[string][]*plan.Declaration{}
	for _, d := range f.Edited {
		if hasStopwatch(d) {
			own := [2]*plan.Declaration{d.Before, d}[side]
			byFile[own.File] = append(byFile[own.File], own)
		}
	}
	overlay := map[string]string{}
	for file := range maps.Keys(byFile) {
		list := slices.SortedFunc(slices.Values(byFile[file]), func(a, b *plan.Declaration) int { return cmp.Compare(b.Body, a.Body) })
		data, _ := os.ReadFile(file)
		text := string(data)
		for _, d := range slices.Compact(list) {
			text = text[:d.Body] + "defer tensorbenchWorker.Leave(tensorbenchWorker.Enter());" + text[d.Body:]
		}
		at := list[0].Clause
		overlay[file] = fmt.Sprintf("%s; import tensorbenchWorker %q%s", text[:at], t.ModulePath+"/"+plan.InjectFolder+"/worker", text[at:])
	}
	return overlay
}

func hasStopwatch(d *plan.Declaration) bool {
	return d.Before != nil && d.Body > 0 && d.Before.Body > 0
}
