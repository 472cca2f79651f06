package explain

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/explain/blame"
	"github.com/tensorbench/tensorbench/internal/gate/explain/decisions"
	"github.com/tensorbench/tensorbench/internal/gate/explain/edits"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

const shop = `package shop
const tries = 20
type item struct{ a int }
func Rank() {
	if cached { return }
	sort()
}
func Sum() {
	s.mu.Lock()
	add(new(item))
}
func Retry() {
	for range tries {
		send()
	}
}
`

// stacks are such as "sort.Ints shop.Rank:4", innermost first.
type stacks map[string]float64

func (s stacks) profile() (p blame.Profile) {
	locate := blame.Locate(func(file string) string { return map[string]string{"shop.go": file}[file] })
	for stack, value := range s {
		var frames []blame.Frame
		for _, frame := range strings.Fields(stack) {
			name, number, _ := strings.Cut(frame, ":")
			pkg, _, _ := strings.Cut(name, ".")
			line := 0
			_, _ = fmt.Sscan(number, &line)
			frames = append(frames, locate.FrameAt(name, pkg+".go", line, false))
		}
		p.Add(frames, value)
	}
	return p
}

func diffOf(t *testing.T, old, now string) *edits.Diff {
	roots := [2]string{t.TempDir(), t.TempDir()}
	for side, text := range []string{shop, strings.Replace(shop, old, now, 1)} {
		if err := os.WriteFile(filepath.Join(roots[side], "shop.go"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	diff, err := edits.Read(t.Context(), roots, []string{"shop.go"})
	if err != nil {
		t.Fatal(err)
	}
	return diff
}

func TestTheFirstReason(t *testing.T) {
	const ms = float64(time.Millisecond)
	usual := stacks{"sort.Ints shop.Rank:6": 500, "shop.Sum:10": 500}
	for name, c := range map[string]struct {
		old, now    string
		cpu, waits  [2]stacks
		remarks     [2]string
		versions    [2]string // of package sort
		toolchains  [2]string
		ratio       float64
		want, other string // the first reason, and what none may say
	}{
		"added work, beside the harness's and chance": {
			old: "	sort()", now: "	verify()\n	sort()", ratio: 1.05,
			cpu:  [2]stacks{usual, {"sort.Ints shop.Rank:7": 500, "sort.IsSorted shop.Rank:6": 50, "shop.Sum:11": 510, "runtime.GC testing.runN": 900}},
			want: "shop.go:6: shop.Rank costs more after this edit: +5% of the base's CPU time",
		},
		"added work comes before the inlining that it costs": {
			old: "	sort()", now: "	verify()\n	sort()", ratio: 2, remarks: [2]string{"shop.go:4:6: can inline Rank with cost 9 as: x", "shop.go:4:6: cannot inline Rank: unhandled op DEFER"},
			cpu:  [2]stacks{{"shop.Sum:10": 500}, {"sort.IsSorted shop.Rank:6": 500, "shop.Sum:11": 500}},
			want: "shop.go:6: shop.Rank costs more after this edit",
		},
		"lost inlining in code that does not run": {
			old: "20", now: "21", ratio: 1.05, remarks: [2]string{"shop.go:4:6: can inline Rank with cost 9 as: x", "shop.go:4:6: cannot inline Rank: marked go:noinline"},
			cpu:  [2]stacks{{"os.Write shop.Retry:14": 500}, {"os.Write shop.Retry:14": 498, "runtime.usleep": 8}},
			want: "shop.go:2: shop.Retry is costly and has the change of tries", other: "inlined",
		},
		"a deleted line": {
			old: "	if cached { return }\n", ratio: 2, cpu: [2]stacks{usual, {"sort.Ints shop.Rank:5": 1500, "shop.Sum:9": 500}},
			want: "shop.go:5: shop.Rank costs more after the edit here: +100%",
		},
		"a comment is no edit": {
			old: "	sort()", now: "	// why\n	sort() // and how", ratio: 2, cpu: [2]stacks{usual, {"sort.Ints shop.Rank:7": 1500, "shop.Sum:11": 500}},
			want: "shop.go:7: shop.Rank costs more, though it was not edited",
		},
		"a field does not edit the type's users": {
			old: "a int", now: "a, b int", ratio: 2, cpu: [2]stacks{usual, {"sort.Ints shop.Rank:6": 500, "shop.Sum:10": 1500}},
			want: "shop.go:3: the type item has changed, and shop.Sum costs more where it uses it, at shop.go:10", other: "edit",
		},
		"a base without samples": {
			old: "	sort()", now: "	slowSort()", ratio: 44, cpu: [2]stacks{{}, {"sort.Ints shop.Rank:6": 100}},
			want: "shop.go:6: shop.Rank costs more after this edit: 100% of the head's CPU time",
		},
		"a sleep": {
			old: "	sort()", now: "	time.Sleep(d)\n	sort()", ratio: 10, waits: [2]stacks{{}, {"time.Sleep shop.Rank:6 testing.(*B).runN": 90 * ms}},
			want: "shop.go:6: shop.Rank spends 900µs more an operation asleep",
		},
		"a lock": {
			ratio: 2, waits: [2]stacks{{"sync.(*Mutex).Lock shop.Sum:9": ms}, {"sync.(*Mutex).Lock shop.Sum:9": 61 * ms}},
			want: "shop.go:9: shop.Sum spends 600µs more an operation blocked on the lock s.mu",
		},
		"an idle goroutine is no wait": {
			ratio: 2, cpu: [2]stacks{usual, usual}, waits: [2]stacks{{"time.Sleep shop.Retry:14": 50 * ms}, {"time.Sleep shop.Retry:14": 100 * ms}},
			want: "no reason was found: no function stands out", other: "asleep",
		},
		"a dependency": {
			ratio: 1.5, versions: [2]string{"v1.0.0", "v1.1.0"}, cpu: [2]stacks{usual, {"sort.Ints shop.Rank:6": 1000, "shop.Sum:10": 500}},
			want: "example.com/sort went from v1.0.0 to v1.1.0, and costs more: +50%",
		},
		"a toolchain, and a dependency that does not run": {
			ratio: 1.5, versions: [2]string{"v1.0.0", "v1.1.0"}, toolchains: [2]string{"go1.25.1", "go1.26.0"}, cpu: [2]stacks{{"shop.Sum:10": 500}, {"shop.Sum:10": 750}},
			want: "the toolchain went from go1.25.1 to go1.26.0", other: "example.com/sort",
		},
	} {
		diff, run := diffOf(t, c.old, c.now), recording{iterations: 100, timed: [2]time.Duration{plan.Seconds(0.1 / c.ratio), 100 * time.Millisecond}}
		parse := func(side int) *decisions.Decisions {
			return decisions.Parse(c.remarks[side], func(file string) string { return file })
		}
		q := &inquiry{
			diff: diff, ratio: c.ratio,
			costs: &costs{blame.Pair{Profiles: [2]blame.Profile{c.cpu[0].profile(), c.cpu[1].profile()}, Diff: diff, Sampled: true}, run, cpuSamples, forward},
			waits: &waits{costs: &costs{blame.Pair{Profiles: [2]blame.Profile{c.waits[0].profile(), c.waits[1].profile()}}, run, delay, forward}, needed: 25 * ms},
			build: &build{lost: decisions.Compare(parse(0), parse(1), diff), toolchains: c.toolchains},
		}
		for side, version := range c.versions {
			q.modules[side] = map[string]plan.Module{"sort": {Path: "example.com/sort", Version: version}}
		}
		q.causes = q.Causes(maxCauses)
		if got := strings.Join(q.describeReasons(q.reasons()), "\n"); !strings.HasPrefix(got, c.want) || c.other != "" && strings.Contains(got, c.other) {
			t.Errorf("%s: got\n%s\nwant %s", name, got, c.want)
		}
	}
}
