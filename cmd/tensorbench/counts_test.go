package main

import (
	"maps"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// Each line that ends in a comment has that comment as its text in the head.
const countedSource = `package shop

import "fmt"

const rounds = 1000 // const rounds = 1020
const setup = 1000 // const setup = 9000
const faster = 1000 // const faster = 500

var total int

//go:noinline
func Spin(n int) {
	for i := range n {
		total ^= i
	}
}

func add(x int) int {
	_ = x // if x < 0 { panic(fmt.Sprint("negative: ", x, fmt.Sprint(total))) }
	return x + total
}

//go:noinline
func AddAll() (sum int) {
	for i := range 100 {
		sum += add(i)
	}
	return sum
}

//go:noinline
func check(names []string) error {
	if len(names) > 9 {
		return fmt.Errorf("%d", len(names)) // return fmt.Errorf("%v", names)
	}
	return nil
}

//go:noinline
func Label(names ...string) error { return check(names) }

//go:noinline
func Dot(x, y []int) (sum int) {
	y = y[:len(x)] // _ = y
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

type shape interface{ area() int }
type square struct{}

func (square) area() int { return total }

var other shape

//go:noinline
func Areas() (sum int) {
	var s shape = square{}
	_ = s // if other != nil { s = other }
	for range 100 {
		sum += s.area()
	}
	return sum
}
`

const countedBenchmarks = `
func loop(b *testing.B, work func()) {
	for range b.N {
		work()
	}
	report(b, 1000)
}

func BenchmarkMore(b *testing.B) {
	Spin(100_000) // inside the timer, and outweighed under go test
	for range b.N {
		Spin(rounds)
	}
	report(b, 1000)
}

func BenchmarkUntimed(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		Spin(setup)
		b.StartTimer()
		Spin(200_000 + setup/1000)
	}
	report(b, 1000)
}

func BenchmarkFaster(b *testing.B) { loop(b, func() { Spin(2000 - faster) }); report(b, faster) }

func BenchmarkLost(b *testing.B) {
	x := make([]int, 100)
	b.Run("inlining", func(b *testing.B) { loop(b, func() { AddAll() }) })
	b.Run("escape", func(b *testing.B) { loop(b, func() { Label("a", "b") }) })
	b.Run("bounds", func(b *testing.B) { loop(b, func() { Dot(x, x) }) })
	b.Run("devirtualisation", func(b *testing.B) { loop(b, func() { Areas() }) })
}
`

func needValgrind(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("valgrind"); err != nil {
		t.Skip("needs valgrind on the PATH")
	}
}

func TestGateCountsInstructionsAndSaysWhy(t *testing.T) {
	t.Parallel()
	needValgrind(t)
	var sides [2]strings.Builder
	for line := range strings.Lines(countedSource) {
		before, after, edited := strings.Cut(line, " // ")
		if !edited {
			before, after = strings.TrimSuffix(line, "\n"), line
		}
		sides[0].WriteString(before + "\n")
		sides[1].WriteString(after)
	}
	p := newProject(t, map[string]string{"shop.go": sides[0].String(), "shop_test.go": benchFile("", countedBenchmarks)})
	p.write(map[string]string{"shop.go": sides[1].String()})
	saved := t.TempDir()
	want := verdicts{
		"BenchmarkMore-2": results.Regressed, "BenchmarkUntimed-2": results.Unchanged, "BenchmarkFaster-2": results.Regressed,
		"BenchmarkLost/inlining-2": results.Regressed, "BenchmarkLost/escape-2": results.Regressed,
		"BenchmarkLost/bounds-2": results.Regressed, "BenchmarkLost/devirtualisation-2": results.Regressed,
	}
	// Each benchmark takes ten seconds of callgrind.
	bench := "."
	if !allTests {
		bench = "More|Lost/escape"
		maps.DeleteFunc(want, func(name string, _ results.Verdict) bool { return !regexp.MustCompile(bench).MatchString(name) })
	}
	o := p.gate("--counter=callgrind", "--save", saved, "--budget=5m", "--bench", bench).want(1)
	compared := p.run("compare", "--format=json", filepath.Join(saved, "base.txt"), filepath.Join(saved, "head.txt"))
	for _, o := range []outcome{o, compared} {
		o.wantVerdicts(rule.Instructions, want)
		if more := o.row("BenchmarkMore-2", rule.Instructions); math.Abs(*more.Change-0.02) > 0.0005 || !more.Gated {
			t.Errorf("2%% more rounds gave %v", *more.Change)
		}
		if allTests && o.row("BenchmarkFaster-2", rule.Instructions).Gated {
			t.Error("a benchmark whose time has improved fails for its count")
		}
	}
	for name, reason := range map[string]string{
		"More":                  "shop.go:5: shop.BenchmarkMore costs more after the change of rounds: +",
		"Lost/inlining":         "shop.go:19: add is no longer inlined: cost ",
		"Lost/escape":           "shop.go:34: names now escapes to the heap, through the conversion to an interface at shop.go:34, so shop_test.go:",
		"Lost/bounds":           "shop.go:46: shop.Dot has a new bounds check here",
		"Lost/devirtualisation": "shop.go:63: the call of s.area is no longer devirtualised",
	} {
		if name = "Benchmark" + name + "-2"; want[name] == "" {
			continue
		}
		if note := o.row(name, rule.Instructions).Note; !strings.HasPrefix(note, reason) {
			t.Errorf("%s does not start with %q:\n%s", name, reason, note)
		}
	}
	records, err := record.Read("the verdict", strings.NewReader(o.stdout))
	if err != nil || records[0].Run.Counter != "callgrind" {
		t.Fatalf("the counter is not recorded: %v", err)
	}
	for _, d := range records[0].Details {
		if row := o.row(d.Name, d.Unit); d.Unit == rule.Instructions && (d.Flame == nil || math.Abs(float64(d.Flame.Frames[0].Head) / *row.Head - 1) > 0.05) {
			t.Errorf("the flame graph of %s does not add up to %v: %+v", d.Name, *row.Head, d.Flame)
		}
	}
}

func TestCountingNeedsACounter(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"shop_test.go": benchFile("", "func BenchmarkA(b *testing.B) {}")})
	p.run("gate", "--counter=abacus").want(2, `no counter "abacus"`, "perf or callgrind")
	p.env = []string{"PATH=" + t.TempDir()}
	p.run("run", "--counter=callgrind").want(2, "valgrind is not on the PATH", "apt-get install valgrind")
}
