package build

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// Inspect compiles the target's package again, and those of the others that are in the repository, to hear the compiler's remarks.
func (b *Builder) Inspect(ctx context.Context, t *plan.Target, packages map[string]bool) (found plan.Inspection, err error) {
	one, err := b.lock(t)
	defer one.mu.Unlock()
	if err != nil {
		return found, err
	}
	var flags []string
	for _, path := range append(slices.Sorted(maps.Keys(packages)), t.ImportPath) {
		for module := range t.Tree.Modules {
			if strings.HasPrefix(path+"/", module+"/") && !strings.Contains(path, " ") {
				flags = append(flags, "-gcflags="+path+"=-m=2 -d=ssa/check_bce/debug=1 "+t.Toolchain.CompileFlags)
			}
		}
	}
	args, err := b.arguments(t, one, 0, []string{"list", "-export", "-deps", withTests(t), "-json=ImportPath,Export,Module"}, flags)
	if err != nil {
		return found, err
	}
	out, remarks, err := t.Tree.GoAloud(ctx, t.Work, args...)
	found = plan.Inspection{Remarks: remarks, Modules: map[string]plan.Module{}}
	for dec := json.NewDecoder(bytes.NewReader(out)); err == nil && dec.More(); {
		var listed struct {
			ImportPath string
			Module     *plan.ListedModule
		}
		err = dec.Decode(&listed)
		if path, _, _ := strings.Cut(listed.ImportPath, " ["); listed.Module.Resolved().Version != "" {
			found.Modules[path] = listed.Module.Resolved()
		}
	}
	return found, err
}
