package audit

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// Plant is one slowed function, and what the gate made of it.
type Plant struct {
	Function string `json:"function"`
	record.Place
	// Benchmark is the one against which it was sized, and Cost how much slower that became. Both are absent if none executes it.
	Benchmark *Benchmark `json:"benchmark,omitempty"`
	Cost      float64    `json:"cost,omitempty"`
	// Named says that the gate failed for it, and Note by which row, or why not.
	Named   bool    `json:"named"`
	Note    string  `json:"note"`
	Seconds float64 `json:"seconds"` // of the gate
}

const (
	// A plant aims at wantedCost, and is given up under leastCost.
	wantedCost, leastCost = 0.2, 0.1
	roundsVariable        = "TENSORBENCH_PLANT"
	// blindRounds is for a function that no benchmark executes. It takes about a millisecond.
	blindRounds = 3_000_000
)

// plant takes the functions that benchmarks execute first, since the coverage already says what becomes of the others.
func (a *Auditor) plant(ctx context.Context, count int, seed uint64) (plants []Plant, _ error) {
	random := rand.New(rand.NewPCG(seed, 0))
	order, executed := random.Perm(len(a.Functions)), map[int]bool{}
	for _, s := range a.subjects {
		for _, i := range s.executes {
			executed[i] = true
		}
	}
	first := slices.DeleteFunc(slices.Clone(order), func(i int) bool { return !executed[i] })
	for _, i := range append(first, slices.DeleteFunc(order, func(i int) bool { return executed[i] })...) {
		d := a.Functions[i]
		if len(plants) == count {
			break
		} else if d.Body == 0 || d.Name == "init" {
			continue
		}
		a.Log.Step("plant %d of %d: slowing %s", len(plants)+1, count, d.FullName())
		p, rounds := Plant{Function: d.FullName(), Place: a.placeOf(d.File, d.First)}, blindRounds
		if users := a.where(func(s *subject) bool { return s.sound() && slices.Contains(s.executes, i) }); len(users) > 0 {
			if quick := slices.DeleteFunc(slices.Clone(users), func(s *subject) bool { return s.price() > time.Second }); len(quick) > 0 {
				users = quick // sizing takes a dozen runs
			}
			// Its own stream keeps the choice from depending on the plants before it.
			s := users[rand.New(rand.NewPCG(seed, uint64(i)+1)).IntN(len(users))]
			var err error
			if rounds, p.Cost, err = a.size(ctx, d, s); err != nil {
				return nil, err
			}
			if p.Benchmark = new(nameOf(s.Case)); p.Cost < leastCost {
				a.Log.Warn("%s is not planted, as slowing it did not slow %s by a tenth", d.FullName(), s.Name())
				continue
			}
		}
		began := a.Clock.Now()
		files := map[string]string{}
		for path, text := range slowed(d, fmt.Sprint("var tensorbenchRounds = ", rounds)) {
			files[a.Tree.Slashed(path)] = text
		}
		verdict, err := a.Gate(ctx, files)
		if err != nil {
			return nil, fmt.Errorf("gating the plant in %s: %w", d.FullName(), err)
		}
		p.Seconds = math.Round((a.Clock.Now() - began).Seconds())
		p.judge(verdict, executed[i])
		plants = append(plants, p)
	}
	if len(plants) < count {
		a.Log.Warn("only %d functions could be planted", len(plants))
	}
	return plants, nil
}

// slowed returns the files in which the function first counts down. That allocates nothing, and seldom costs it its inlining.
// rounds is the source that declares the count.
func slowed(d *plan.Declaration, rounds string) map[string]string {
	text, _ := os.ReadFile(d.File)
	return map[string]string{
		d.File: string(text[:d.Body]) + "for tensorbenchRound := tensorbenchRounds; tensorbenchRound > 0; tensorbenchRound-- {};" + string(text[d.Body:]),
		filepath.Join(filepath.Dir(d.File), "tensorbench_plant.go"): fmt.Sprintf("package %s\n\n%s\n", d.Package.Targets[plan.Head].Name, rounds),
	}
}

// size finds the rounds that cost a benchmark about a fifth, in a build that reads them from its environment.
// The cost is that of a pair at the length of go test.
func (a *Auditor) size(ctx context.Context, d *plan.Declaration, s *subject) (rounds int, cost float64, err error) {
	target := *s.Package.Targets[plan.Head]
	target.Overlay = slowed(d, fmt.Sprintf(`import (tensorbenchOS "os"; tensorbenchStrconv "strconv")
var tensorbenchRounds, _ = tensorbenchStrconv.Atoi(tensorbenchOS.Getenv(%q))`, roundsVariable))
	measure := func(length time.Duration) bool {
		jobs := [2]plan.Job{a.job(s, length), a.job(s, length)}
		jobs[plan.Head].Target, jobs[plan.Head].Env = &target, append(plan.TimingEnv(), fmt.Sprint(roundsVariable, "=", rounds))
		var ratio float64
		ratio, err = a.ratio(ctx, jobs)
		cost = ratio - 1
		return ratio > 0
	}
	const mostSteps, mostRounds = 16, 1 << 30
	length := 50 * time.Millisecond
	rounds = 1
	for step := 0; step < mostSteps && rounds < mostRounds && measure(length); step++ {
		switch near := cost >= 1.25*leastCost && (cost < 1.5*wantedCost || rounds == 1 || step >= mostSteps-3); {
		case near && length == plan.FullLength:
			return rounds, cost, nil
		case near:
			length = plan.FullLength
		case cost < leastCost/2:
			rounds *= 8
		case cost < wantedCost:
			rounds = max(int(float64(rounds)*wantedCost/cost), rounds+1)
		default:
			rounds = max(int(float64(rounds)*wantedCost/cost), 1)
		}
	}
	return 0, 0, err
}

// judge prefers the row of the benchmark that the plant was sized against.
func (p *Plant) judge(verdict *record.Record, executed bool) {
	isOwn := func(row results.Row) bool {
		return p.Benchmark != nil && row.Package == p.Benchmark.Package && row.Unit == rule.Time && row.Name == plan.PrintedName(p.Benchmark.Name, verdict.Run.Machine.Procs)
	}
	var own, named *results.Row
	for i, row := range verdict.Benchmarks {
		if isOwn(row) {
			own = &verdict.Benchmarks[i]
		}
		if row.Gated && row.Verdict == results.Regressed && (named == nil || isOwn(row)) {
			named = &verdict.Benchmarks[i]
		}
	}
	switch p.Named = named != nil; {
	case p.Named:
		p.Note = fmt.Sprintf("%s regressed in %s%s", named.Name, named.Unit, changeOf(named))
	case own == nil && !executed:
		p.Note = "no benchmark executes it"
	case own == nil:
		p.Note = "only benchmarks with a flaw execute it"
	case record.Skipped(*own):
		p.Note = "the gate took its benchmark for one that the change does not reach"
	case !own.Gated:
		p.Note = "the time of its benchmark is not gated"
	default:
		p.Note = strings.TrimSuffix(fmt.Sprintf("its benchmark was %s%s: %s", own.Verdict, changeOf(own), plan.FirstLines(own.Note, 1)), ": ")
	}
}

func changeOf(row *results.Row) string {
	if row.Change == nil {
		return ""
	}
	return fmt.Sprintf(" at %+.1f%%", 100**row.Change)
}
