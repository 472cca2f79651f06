package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/tensorbench/tensorbench/internal/gate/explain/blame"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

const (
	maxCauses      = 4
	minProfileTime = 500 * time.Millisecond
	maxProfileTime = 3 * time.Second
	// profiledSample is long enough to outweigh setup, and short enough for both sides to see the same machine.
	profiledSample = 8
)

// explanation is what the profiles of a regression showed.
type explanation struct {
	note      string
	functions []record.Cause
}

// explain profiles each confirmed regression, the largest first, in a fifth of the budget's length.
// A profile that cannot be taken leaves the verdict as it is.
func (g *gate) explain(ctx context.Context) error {
	type regression struct {
		*benchmark
		unit   string
		change float64
	}
	var regressions []regression
	for _, p := range g.packages {
		for _, b := range p.benchmarks {
			if b.short == nil || !b.comparable() || g.Profiles == "" {
				continue
			}
			for _, row := range b.short.Rows {
				if r := b.decisive(row.Unit); r.Verdict == rule.Regressed && sampleTypeOf(row.Unit) != "" {
					regressions = append(regressions, regression{b, row.Unit, math.Abs(r.Estimate.Head/r.Estimate.Base - 1)})
				}
			}
		}
	}
	slices.SortStableFunc(regressions, func(a, b regression) int { return cmp.Compare(b.change, a.change) })

	allowed := max(g.Budget/5, minProfileTime)
	each := min(max(allowed/time.Duration(max(len(regressions), 1)), minProfileTime), maxProfileTime)
	for deadline := time.Now().Add(allowed); len(regressions) > 0 && time.Now().Before(deadline); regressions = regressions[1:] {
		r := regressions[0]
		g.step("profiling %s for %s", r.name, r.unit)
		found, err := g.profile(ctx, r.benchmark, r.unit, each)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			found.note = "it could not be profiled: " + err.Error()
		}
		if r.causes == nil {
			r.causes = map[string]explanation{}
		}
		r.causes[r.unit] = found
	}
	return nil
}

// sampleTypeOf returns what a profile calls the cost behind a unit, or "" if none shows it.
func sampleTypeOf(unit string) string {
	switch {
	case unit == "B/op":
		return "alloc_space"
	case unit == "allocs/op":
		return "alloc_objects"
	case unit == rule.Time || strings.HasSuffix(unit, "/s"):
		return "samples"
	}
	return ""
}

var unsafeInFileName = regexp.MustCompile(`[^\w=.-]+`)

func (g *gate) profile(ctx context.Context, b *benchmark, unit string, length time.Duration) (explanation, error) {
	if err := os.MkdirAll(g.Profiles, 0o755); err != nil {
		return explanation{}, err
	}
	sampleType, kind := sampleTypeOf(unit), "heap"
	if sampleType == "samples" {
		kind = "cpu"
	}
	stem := unsafeInFileName.ReplaceAllString(b.name, "_")
	stem = fmt.Sprintf("%.100s.%08x.%s", stem, crc32.ChecksumIEEE([]byte(b.pkg.path+" "+b.name)), kind)
	files := [2]string{filepath.Join(g.Profiles, stem+".base.pprof"), filepath.Join(g.Profiles, stem+".head.pprof")}
	if err := g.takeProfiles(ctx, b, kind == "cpu", files, length); err != nil {
		return explanation{}, err
	}

	var sides [2]blame.Side
	for side, name := range files {
		data, err := os.ReadFile(name)
		if err == nil {
			sides[side].Profile, err = profile.ParseData(data)
		}
		if err != nil {
			return explanation{}, err
		}
		sides[side].Source = func(file string) (string, bool) { return g.ownSource(side, file) }
		sides[side].Changed = g.changedSource(side)
	}
	causes, err := blame.Causes(sides[base], sides[head], sampleType, maxCauses)
	if err != nil {
		return explanation{}, err
	}
	found := g.describeCauses(causes, kind)
	found.note += fmt.Sprintf("\nprofiles: go tool pprof -sample_index=%s -diff_base %s %s", sampleType, shellQuote(files[base]), shellQuote(files[head]))
	return found, nil
}

func (g *gate) describeCauses(causes []blame.Cause, kind string) explanation {
	// A benchmark that mostly waits leaves a few samples, which say nothing.
	const fewestSamples = 10
	causes = slices.DeleteFunc(causes, func(c blame.Cause) bool { return kind == "cpu" && c.Totals[head] < fewestSamples })
	if len(causes) == 0 {
		return explanation{note: "no function grew in the " + kind + " profile; the benchmark may be waiting longer"}
	}
	found := explanation{note: "grew most in the " + kind + " profile, as a share of the base's total:"}
	for _, c := range causes {
		growth := fmt.Sprintf("%+.1f%%", 100*c.Growth)
		if math.IsInf(c.Growth, 1) {
			growth = "new"
		}
		if c.Edited {
			growth += ", edited"
		}
		place := record.Place{File: g.shownPath(c.File), Line: int(c.Line)}
		found.note += fmt.Sprintf("\n  %s (%s:%d) %s", c.Function, place.File, place.Line, growth)
		found.functions = append(found.functions, record.Cause{Function: c.Function, Place: place, Own: g.ownPath(head, c.File) != "", Base: c.Totals[base], Head: c.Totals[head], Edited: c.Edited})
	}
	return found
}

// takeProfiles profiles the same iterations on both sides, in turns, so that the machine's mood cancels.
func (g *gate) takeProfiles(ctx context.Context, b *benchmark, cpu bool, files [2]string, length time.Duration) error {
	p := b.pkg
	p.stopWorkers()
	defer p.stopWorkers()
	env, first, last := timingEnv(), worker.StartCPUProfile, worker.StopCPUProfile
	iterations := min(profiledSample*b.short.plan.iterations, maxIterations)
	if profiledSample*b.firstCost() > length {
		iterations = b.short.plan.iterations
	}
	switch {
	case !cpu:
		env = append(env, "GODEBUG="+strings.TrimPrefix(os.Getenv("GODEBUG")+",memprofilerate=1", ","))
		first, last, length, iterations = "", worker.WriteHeapProfile, 0, min(iterations, 1000)
	case b.long != nil:
		iterations = b.long.plan.iterations
	}

	// Where only one process can be alive, the sides go one after the other.
	turns, rounds := [][]int{{base, head}}, 0
	if p.exclusive {
		turns, length = [][]int{{base}, {head}}, length/2
	}
	for turn, sides := range turns {
		send := func(req worker.Request) (err error) {
			for _, side := range sides {
				req.Sample, req.ProfileFile = b.nameOn(side), files[side]
				req.Pattern = exactPattern(req.Sample)
				if p.workers[side] == nil {
					p.workers[side], err = g.start(ctx, p.builds[side], 0, env...)
				}
				if err == nil {
					_, err = p.workers[side].request(ctx, req)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}
		var err error
		if first != "" {
			err = send(worker.Request{Profile: first})
		}
		for i, began := 0, time.Now(); err == nil && (turn == 0 && (i == 0 || time.Since(began) < length) || i < rounds); i++ {
			err, rounds = send(worker.Request{Iterations: iterations}), max(rounds, i+1)
		}
		if err == nil {
			err = send(worker.Request{Profile: last})
		}
		if p.stopWorkers(); err != nil {
			return errors.New(firstLines(err.Error(), 1))
		}
	}
	return nil
}
