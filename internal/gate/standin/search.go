package standin

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// findIn traces the tests of one package, in steps that double. It chooses among all that a
// twentieth of its time finds, and searches on only for a function that then has no test.
func (f *Finder) findIn(ctx context.Context, listed *plan.Package, wanted []*plan.Declaration) error {
	p, err := f.build(ctx, listed)
	if p == nil || err != nil {
		return err
	}
	cases, patience := likeliestFirst(p, wanted), f.search.Spent+f.search.Total/20
	lacking := func(d *plan.Declaration) bool { return f.testsOf(d) == 0 }
	for step := 8; len(cases) > 0 && f.search.Left() > 0 && err == nil; {
		var found []candidate
		for first := true; len(cases) > 0 && err == nil && (first || f.search.Spent < patience); first, step = false, min(2*step, 32) {
			var more []candidate
			f.search.Spend(func() { more, err = f.candidates(ctx, cases[:min(step, len(cases))]) })
			found, cases = append(found, more...), cases[min(step, len(cases)):]
		}
		if err == nil {
			f.search.Spend(func() { err = f.choose(ctx, found, wanted) })
		}
		if !slices.ContainsFunc(wanted, lacking) {
			break
		}
	}
	return err
}

// likeliestFirst goes by names: that of the function and of its file, in a test's name, source and file name.
func likeliestFirst(p *plan.Package, wanted []*plan.Declaration) (cases []*plan.Case) {
	scores, sources := map[*plan.Case]int{}, map[string][]string{}
	for _, fn := range p.Targets[plan.Base].Functions {
		if sources[fn.File] == nil {
			text, _ := os.ReadFile(fn.File)
			sources[fn.File] = strings.Split(string(text), "\n")
		}
		lines := sources[fn.File][fn.Line-1:]
		source := strings.Join(lines[:slices.Index(lines, "}")+1], "\n")
		c := &plan.Case{Package: p, Names: [2]string{fn.Name, fn.Name}, Test: &plan.Test{}}
		for _, d := range wanted {
			receiver, name := "", d.Name
			if at := strings.LastIndexByte(name, '.'); at >= 0 {
				receiver, name = strings.Trim(name[:at], "(*)"), name[at+1:]
			}
			_, file, _ := strings.Cut(d.File, d.Package.Targets[plan.Head].Dir)
			for _, hint := range []struct {
				in, text string
				weight   int
			}{{fn.Name, name, 4}, {source, name + "(", 4}, {fn.Name, receiver, 2}, {fn.File, strings.TrimSuffix(file, ".go") + "_test.go", 2}, {source, receiver, 1}} {
				if hint.text != "" && strings.Contains(strings.ToLower(hint.in), strings.ToLower(hint.text)) {
					scores[c] += hint.weight
				}
			}
		}
		cases = append(cases, c)
	}
	slices.SortStableFunc(cases, func(a, b *plan.Case) int { return cmp.Compare(scores[b], scores[a]) })
	return cases
}

func (f *Finder) trace(ctx context.Context, cases []*plan.Case, side int, spans []plan.Span) (map[*plan.Case]*plan.Traced, error) {
	return f.Tracer.Trace(ctx, plan.Query{Cases: cases, Side: side, Spans: spans, Timeout: f.timeout(), Env: []string{worker.TestsVariable + "=" + worker.TraceTests}})
}

// candidate is a test that executes an edited function in the head.
type candidate struct {
	*plan.Case
	*plan.Traced
}

// density is its calls of the edited code in a second. Code that is called seldom runs from cold caches, which hide its own cost.
func (c candidate) density() float64 {
	if c.Result == nil {
		return 0
	}
	// Under the probe, a quick test's time is that of its first run in a process.
	return (c.Result.Values[worker.MostCalls] + 0.1) / (c.Result.Timed + 20*time.Millisecond).Seconds()
}

func (f *Finder) candidates(ctx context.Context, cases []*plan.Case) (found []candidate, _ error) {
	traced, err := f.trace(ctx, cases, plan.Head, plan.SpansOf(f.Edited))
	if err != nil {
		return nil, err
	}
	for _, c := range cases {
		for _, i := range traced[c].Executed {
			c.Test.Executes = append(c.Test.Executes, f.Edited[i])
		}
		if len(c.Test.Executes) > 0 {
			found = append(found, candidate{c, traced[c]})
		}
	}
	if first := traced[cases[0]]; !slices.ContainsFunc(cases, func(c *plan.Case) bool { return traced[c].Result != nil }) && len(found) == 0 {
		f.Log.Warn("tests of %s fail before they come to the change, such as %s: %s", cases[0].Package.Path, cases[0].Name(), plan.FirstLines(first.Problem, 2))
	}
	return found, nil
}

// choose prefers a test that executes few edited functions, since their costs are added up.
func (f *Finder) choose(ctx context.Context, found []candidate, wanted []*plan.Declaration) (err error) {
	slices.SortStableFunc(found, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(len(a.Test.Executes), len(b.Test.Executes)), cmp.Compare(b.density(), a.density()))
	})
	for _, c := range found {
		why := ""
		switch {
		case !slices.ContainsFunc(c.Test.Executes, func(d *plan.Declaration) bool { return slices.Contains(wanted, d) && f.lacksTests(d) }):
			continue
		case c.TimedOut:
			why = fmt.Sprintf("it takes over %v in %s; a larger --budget allows more", f.timeout(), c.Package.Targets[plan.Head].Tree.Name)
		case c.Result == nil:
			why = failure(c.Case, plan.Head, c.Problem)
		default:
			if why, err = f.screen(ctx, c.Case, c.Result.Wall); err != nil {
				return err
			}
		}
		if why != "" {
			f.leaveOut(c.Case, why)
		} else {
			f.chosen = append(f.chosen, c.Case)
		}
	}
	return nil
}
