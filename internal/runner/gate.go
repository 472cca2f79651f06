// Package runner builds two revisions and compares their benchmarks in paired samples.
package runner

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/sys/checkout"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// Options describe one run of the gate.
type Options struct {
	Dir          string   // where the package patterns apply
	Base         string   // empty means the main branch
	Packages     []string // empty means ./...
	Bench        string   // as for go test -bench
	Short        bool
	BuildFlags   []string
	Threshold    float64
	Budget       time.Duration // for all sampling
	Timeout      time.Duration // for one run of one benchmark; 0 derives it from Budget
	AllowRemoved bool
	Memory       bool           // adds the peak and leak rows
	PolicyFile   string         // empty means the repository's own, if it has one
	Profiles     string         // the folder for the profiles of regressions; empty takes none
	Progress     func(Progress) // may be nil

	Shard     *record.Shard      // nil means the whole run; the gate fills in its Plan
	Durations map[string]float64 // an earlier run's Seconds, which balance the shards

	// Head is a commit to measure instead of the working tree. Base must then
	// be a commit too, and no policy applies.
	Head string
	// Unit, if set, is the only one that is gated, so no time is spent on settling others.
	Unit string
}

// Progress is a step of the work or, with Total set, the state of sampling.
type Progress struct {
	Step           string
	Transient      bool // one of many small steps
	Settled, Total int
	Spent, Budget  time.Duration
}

// Outcome is a verdict and the samples behind it.
type Outcome struct {
	*record.Record
	Text [2][]byte // both sides as benchmark text
}

// The two sides index every pair of things.
const (
	base = iota
	head
)

func sideName(side int) string { return [2]string{"the base", "the working tree"}[side] }

// gate is the state of one run.
type gate struct {
	Options
	scratch     string
	repo        *checkout.Repo
	commit      string // the base
	policy      *policy.Policy
	run         *record.Run
	alpha       float64 // this shard's part of the error rate
	calibrating bool    // both sides are the working tree
	sides       [2]*side
	changes     []string
	packages    []*pkg
	warnings    []string
	machine     map[string][]string // the goos, goarch and cpu lines
	random      *rand.Rand
	spent       time.Duration
	share       time.Duration // of the budget, for each benchmark
	linking     time.Duration
	layoutSeed  int64
	// keepPaths builds without -trimpath, so binaries are never identical.
	keepPaths bool
}

// Gate compares the working tree with its merge base. A benchmark that fails is
// a row of the outcome; an error means that there is no verdict at all.
func Gate(ctx context.Context, opts Options) (*Outcome, error) {
	g, err := newGate(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer g.close()
	if err := g.prepare(ctx); err != nil {
		return nil, err
	}
	if g.Memory {
		if err := g.sampleMemory(ctx); err != nil {
			return nil, err
		}
	}
	if err := g.sample(ctx); err != nil {
		return nil, err
	}
	if err := g.glance(ctx); err != nil {
		return nil, err
	}
	if err := g.explain(ctx); err != nil {
		return nil, err
	}
	g.warnOfEditedRules()
	return g.outcome(), nil
}

func newGate(ctx context.Context, opts Options) (*gate, error) {
	g := &gate{Options: opts, random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))}
	g.layoutSeed = 1 + g.random.Int64N(1<<40)
	if len(g.Packages) == 0 {
		g.Packages = []string{"./..."}
	}
	if g.Timeout == 0 {
		g.Timeout = max(g.Budget/2, 10*time.Second)
	}
	err := checkPattern(g.Bench)
	if err == nil {
		g.repo, err = checkout.Open(ctx, g.Dir)
	}
	if g.policy = new(policy.Policy); err == nil && g.Head == "" {
		err = g.loadPolicy()
	}
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "tensorbench-")
	if err != nil {
		return nil, err
	}
	// The go command reports folders without symbolic links.
	if scratch, err = filepath.Abs(scratch); err == nil {
		g.scratch, err = filepath.EvalSymlinks(scratch)
	}
	return g, err
}

func (g *gate) close() {
	for _, p := range g.packages {
		p.stopWorkers()
	}
	if os.RemoveAll(g.scratch) == nil {
		return
	}
	// A benchmark has left a folder that cannot be written to.
	_ = filepath.WalkDir(g.scratch, func(path string, entry os.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(g.scratch)
}

// prepare copies and builds both sides, and finds their benchmarks.
func (g *gate) prepare(ctx context.Context) (err error) {
	var name string
	if g.Head != "" {
		g.commit, name = g.Base, g.Base
	} else if !g.calibrating {
		if g.commit, name, err = g.repo.MergeBase(ctx, g.Base); err != nil {
			return err
		}
		g.step("comparing the working tree with %.12s, its merge base with %s", g.commit, name)
	}
	for side, rev := range [2]string{g.commit, g.Head} {
		if g.sides[side], err = g.openSide(ctx, side, rev); err != nil {
			return err
		}
	}
	if g.changes, err = checkout.Changes(g.sides[base].tree, g.sides[head].tree); err != nil {
		return err
	}
	if len(g.changes) == 0 && !g.calibrating {
		g.warn("the working tree is the same as its merge base with %s, so no change was tested; --base HEAD~1 tests the last commit", name)
	}
	if err := g.describeRun(ctx); err != nil {
		return err
	}
	if err := g.findPackages(ctx); err != nil {
		return err
	}
	if err := g.buildPackages(ctx); err != nil {
		return err
	}
	return g.discover(ctx)
}

func (g *gate) step(format string, args ...any) {
	if g.Progress != nil {
		g.Progress(Progress{Step: fmt.Sprintf(format, args...)})
	}
}

func (g *gate) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(g.warnings, warning) {
		g.warnings = append(g.warnings, warning)
	}
}

// pkg is one package on both sides.
type pkg struct {
	path       string
	builds     [2]*build // nil on a side where it has no benchmarks
	identical  bool      // the change cannot affect it
	failure    string
	procs      int
	units      map[string]benchtext.Unit
	benchmarks []*benchmark

	// Workers outlive a visit only where starting them is slow.
	workers      [2]*process
	workerLayout int
	slowStart    bool
	// exclusive says that two of its processes cannot be alive at once.
	exclusive bool
}

func (p *pkg) stopWorkers() {
	for side, w := range p.workers {
		if w != nil {
			w.stop()
			p.workers[side] = nil
		}
	}
}
