package coverage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// InCommands returns the indices of the functions that are executed by the programs which the cases start.
// A child is not traced. It is built once more, and each function leaves a file the first time that it is called.
func (t *Tracer) InCommands(ctx context.Context, builder plan.Instrumenter, cases []*plan.Case, functions []*plan.Declaration, timeout time.Duration) (executed []int, _ error) {
	cases = slices.DeleteFunc(slices.Clone(cases), func(c *plan.Case) bool { return !c.StartsCommand() })
	if len(cases) == 0 || len(functions) == 0 {
		return nil, nil
	}
	marks, err := os.MkdirTemp(t.Snapshot.Trees[plan.Head].Scratch, "marks")
	if err != nil {
		return nil, err
	}
	variables := map[*plan.Target]string{}
	for _, same := range plan.ByFunction(cases, plan.Head) {
		target, name := same[0].Package.Targets[plan.Head], same[0].Function(plan.Head)
		if variables[target] == "" {
			if variables[target], err = builder.Instrument(ctx, target, func(*plan.Target) map[string]string { return t.marked(functions, target.Tree, marks) }); err != nil {
				return nil, err
			}
		}
		t.Log.Tick("tracing %s", name)
		request := worker.Request{Function: name, Pattern: plan.Narrow(t.Bench, name)}
		job := plan.Job{Target: target, Timeout: timeout, Env: append(plan.TimingEnv(), variables[target]), Requests: []worker.Request{request}}
		if _, err := t.Workers.Run(ctx, job); err != nil {
			return nil, err
		}
	}
	entries, err := os.ReadDir(marks)
	for _, entry := range entries {
		index, _ := strconv.Atoi(entry.Name())
		executed = append(executed, index)
	}
	return executed, err
}

// marked returns the files of the functions, as they are named in a copy of the head.
func (t *Tracer) marked(functions []*plan.Declaration, tree *plan.Tree, marks string) map[string]string {
	order := make([]int, len(functions))
	for i := range order {
		order[i] = i
	}
	// From the end of each file, so that the offsets hold.
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(functions[b].Body, functions[a].Body) })
	texts, clauses := map[string]string{}, map[string]int{}
	for _, i := range order {
		d := functions[i]
		if d.Body == 0 {
			continue
		}
		if texts[d.File] == "" {
			data, _ := os.ReadFile(d.File) // it has been parsed
			texts[d.File], clauses[d.File] = string(data), d.Clause
		}
		mark := fmt.Sprintf("if !tensorbenchSeen%d { tensorbenchSeen%[1]d = true; tensorbenchOS.WriteFile(%q, nil, 0600) };", i, filepath.Join(marks, strconv.Itoa(i)))
		texts[d.File] = fmt.Sprintf("%s%s%s\nvar tensorbenchSeen%d bool\n", texts[d.File][:d.Body], mark, texts[d.File][d.Body:], i)
	}
	files := map[string]string{}
	for file, text := range texts {
		at := clauses[file]
		files[filepath.Join(tree.Root, t.Snapshot.Trees[plan.Head].Relative(file))] = text[:at] + `; import tensorbenchOS "os"` + text[at:]
	}
	return files
}
