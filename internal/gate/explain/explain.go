// Package explain profiles both sides of each regression, and names the functions that grew.
package explain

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
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

const (
	maxCauses      = 4
	minProfileTime = 500 * time.Millisecond
	maxProfileTime = 3 * time.Second
	// maxHeapIterations keeps a profile that records every allocation quick.
	maxHeapIterations = 1000
)

// Explainer holds what the stage needs.
type Explainer struct {
	plan.Request
	Snapshot *plan.Snapshot
	Workers  plan.Workers
	Clock    plan.Clock
	Log      *plan.Log
	Folder   string // for the profiles
}

// Finding is a row that has regressed.
type Finding struct {
	*plan.Case
	Unit   string
	Change float64
	*plan.Evidence
}

// Explanation is what the profiles of a regression showed.
type Explanation struct {
	Note   string
	Causes []record.Cause
}

// Explain returns one for each finding, and takes the largest first. One that there was no time for is empty.
// A profile that cannot be taken leaves the verdict as it is.
func (x *Explainer) Explain(ctx context.Context, findings []Finding, allowed time.Duration) ([]Explanation, error) {
	var queue []int
	for i, f := range findings {
		if sampleTypeOf(f.Unit) != "" {
			queue = append(queue, i)
		}
	}
	slices.SortStableFunc(queue, func(a, b int) int { return cmp.Compare(math.Abs(findings[b].Change), math.Abs(findings[a].Change)) })
	explanations, deadline := make([]Explanation, len(findings)), x.Clock.Now()+max(allowed, minProfileTime)
	each := min(max(allowed/time.Duration(max(len(queue), 1)), minProfileTime), maxProfileTime)
	for _, i := range queue {
		if x.Clock.Now() > deadline {
			break
		}
		x.Log.Step("profiling %s for %s", findings[i].Name(), findings[i].Unit)
		found, err := x.profile(ctx, findings[i], each)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			found.Note = "it could not be profiled: " + err.Error()
		}
		explanations[i] = found
	}
	return explanations, nil
}

// sampleTypeOf returns what a profile calls the cost behind a unit, or "" if none shows it.
func sampleTypeOf(unit string) string {
	switch {
	case unit == "B/op":
		return "alloc_space"
	case unit == "allocs/op":
		return "alloc_objects"
	case unit == rule.Time || strings.HasPrefix(unit, "sec/") || strings.HasSuffix(unit, "/s"):
		return "samples"
	}
	return ""
}

var unsafeInFileName = regexp.MustCompile(`[^\w=.-]+`)

func (x *Explainer) profile(ctx context.Context, f Finding, length time.Duration) (Explanation, error) {
	if err := os.MkdirAll(x.Folder, 0o755); err != nil {
		return Explanation{}, err
	}
	sampleType, kind := sampleTypeOf(f.Unit), worker.HeapProfile
	if sampleType == "samples" {
		kind = worker.CPUProfile
	}
	stem := unsafeInFileName.ReplaceAllString(f.Name(), "_")
	stem = fmt.Sprintf("%.100s.%08x.%s", stem, crc32.ChecksumIEEE([]byte(f.Package.Path+" "+f.Name())), kind)
	files := [2]string{filepath.Join(x.Folder, stem+".base.pprof"), filepath.Join(x.Folder, stem+".head.pprof")}
	if err := x.takeProfiles(ctx, f, kind, files, length); err != nil {
		return Explanation{}, err
	}

	var sides [2]blame.Side
	for side, name := range files {
		data, err := os.ReadFile(name)
		if err == nil {
			sides[side].Profile, err = profile.ParseData(data)
		}
		if err != nil {
			return Explanation{}, err
		}
		sides[side].Source = func(file string) (string, bool) {
			text, err := os.ReadFile(x.Snapshot.Locate(side, file))
			return string(text), err == nil
		}
		sides[side].Changed = x.changedSource(side)
	}
	causes, err := blame.Causes(sides[plan.Base], sides[plan.Head], sampleType, maxCauses)
	if err != nil {
		return Explanation{}, err
	}
	found := x.describeCauses(causes, kind)
	found.Note += fmt.Sprintf("\nprofiles: go tool pprof -sample_index=%s -diff_base %s %s", sampleType, plan.ShellQuote(files[plan.Base]), plan.ShellQuote(files[plan.Head]))
	return found, nil
}

func (x *Explainer) describeCauses(causes []blame.Cause, kind string) Explanation {
	// A benchmark that mostly waits leaves a few samples, which say nothing.
	const fewestSamples = 10
	causes = slices.DeleteFunc(causes, func(c blame.Cause) bool { return kind == worker.CPUProfile && c.Totals[plan.Head] < fewestSamples })
	if len(causes) == 0 {
		return Explanation{Note: "no function grew in the " + kind + " profile; the benchmark may be waiting longer"}
	}
	found := Explanation{Note: "grew most in the " + kind + " profile, as a share of the base's total:"}
	for _, c := range causes {
		growth := fmt.Sprintf("%+.1f%%", 100*c.Growth)
		if math.IsInf(c.Growth, 1) {
			growth = "new"
		}
		if c.Edited {
			growth += ", edited"
		}
		place := record.Place{File: x.Snapshot.Shown(c.File), Line: int(c.Line)}
		found.Note += fmt.Sprintf("\n  %s (%s:%d) %s", c.Function, place.File, place.Line, growth)
		found.Causes = append(found.Causes, record.Cause{Function: c.Function, Place: place, Own: x.Snapshot.Locate(plan.Head, c.File) != "", Base: c.Totals[plan.Base], Head: c.Totals[plan.Head], Edited: c.Edited})
	}
	return found
}

// takeProfiles profiles the same iterations on both sides, in turns.
func (x *Explainer) takeProfiles(ctx context.Context, f Finding, kind string, files [2]string, length time.Duration) error {
	run := worker.Run{Wait: 1, Length: length / 2}
	run.Iterations = int(min(max(run.Length.Seconds()/max(f.Paces[plan.Base].PerIteration(), f.Paces[plan.Head].PerIteration()), 1), 1e9))
	env := plan.TimingEnv()
	if kind == worker.HeapProfile {
		env = append(env, "GODEBUG="+strings.TrimPrefix(os.Getenv("GODEBUG")+",memprofilerate=1", ","))
		run.Iterations = min(max(run.Iterations/50, 1), maxHeapIterations)
	}
	var jobs [2]plan.Job
	for side := range jobs {
		jobs[side] = plan.Job{Target: f.Package.Targets[side], Env: env, Timeout: x.Timeout, Requests: []worker.Request{{
			Function: f.Function(side), Pattern: plan.Narrow(x.Bench, f.Function(side)), Runs: map[string]worker.Run{f.Names[side]: run},
			Siblings: f.NeedsSiblings, Profile: kind, ProfileFile: files[side],
		}}}
	}
	outcomes, err := x.Workers.Pair(ctx, jobs)
	for side := 0; side < len(jobs) && err == nil; side++ {
		if outcomes[side].Results[f.Names[side]] != nil {
			continue
		}
		// It may not run beside the other side.
		if outcomes[side], err = x.Workers.Run(ctx, jobs[side]); err == nil && outcomes[side].Results[f.Names[side]] == nil {
			err = errors.New(cmp.Or(plan.FirstLines(outcomes[side].Trouble(), 1), "it gave no result"))
		}
	}
	return err
}

func (x *Explainer) changedSource(side int) (texts []string) {
	for _, name := range x.Snapshot.Changes {
		if strings.HasSuffix(name, ".go") {
			text, _ := os.ReadFile(filepath.Join(x.Snapshot.Trees[side].Root, name)) // it may be on one side only
			texts = append(texts, string(text))
		}
	}
	return texts
}
