package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/tensorbench/tensorbench/internal/gate/bench/lockstep"
	"github.com/tensorbench/tensorbench/internal/gate/explain/blame"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// The sample types of Go's profiles.
const (
	cpuSamples  = "samples"
	heapBytes   = "alloc_space"
	heapObjects = "alloc_objects"
	delay       = "delay"
)

// maxHeapIterations keeps a profile that records every allocation quick.
const maxHeapIterations = 1000

// sampleTypeOf returns what a profile calls the cost behind a unit, or "" if none shows it.
func sampleTypeOf(unit string) string {
	switch {
	case unit == "B/op" || unit == rule.ProcessPeak:
		return heapBytes
	case unit == "allocs/op":
		return heapObjects
	case unit == rule.Instructions || isTime(unit):
		return cpuSamples
	}
	return ""
}

func isTime(unit string) bool {
	return rule.IsTime(unit) || strings.HasSuffix(unit, "/s")
}

// profiler takes each kind of profile of one benchmark once, for all of its rows.
type profiler struct {
	*Explainer
	Finding
	built     [2]*build // by direction
	direction direction // of the row that is being explained
	length    time.Duration
	late      bool // only the counts are left to go by
	taken     map[string]*recording
}

// recording is the files of one kind of profile.
type recording struct {
	files      [2]string
	iterations int
	timed      [2]time.Duration
	err        error
}

// costs is one sample type of a recording.
type costs struct {
	blame.Pair
	recording
	sampleType string
	direction  direction
}

var errLate = errors.New("there was no time left")

func (p *profiler) costs(ctx context.Context, sampleType string) (*costs, error) {
	kind := map[string]string{cpuSamples: worker.CPUProfile, heapBytes: worker.HeapProfile, heapObjects: worker.HeapProfile, delay: worker.WaitProfile}[sampleType]
	c := &costs{blame.Pair{Diff: p.diffs[p.direction], Sampled: sampleType == cpuSamples}, *p.record(ctx, cmp.Or(kind, sampleType)), sampleType, p.direction}
	c.files, c.timed = turned(p.direction, c.files), turned(p.direction, c.timed)
	err := c.err
	for side := 0; side < len(c.files) && err == nil; side++ {
		c.Profiles[side], err = p.read(c.files[side], side, sampleType)
	}
	return c, err
}

func (p *profiler) read(file string, side int, sampleType string) (blame.Profile, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	parsed, err := profile.ParseData(data)
	if err != nil {
		return nil, err
	}
	return blame.Read(parsed, sampleType, p.locate(p.direction.side(side)))
}

var unsafeInFileName = regexp.MustCompile(`[^\w=.-]+`)

func (p *profiler) record(ctx context.Context, kind string) *recording {
	if p.taken[kind] != nil {
		return p.taken[kind]
	}
	stem := fmt.Sprintf("%.100s.%08x.%s", unsafeInFileName.ReplaceAllString(p.Name(), "_"), crc32.ChecksumIEEE([]byte(p.Package.Path+" "+p.Name())), kind)
	r := &recording{files: [2]string{filepath.Join(p.Folder, stem+".base.pprof"), filepath.Join(p.Folder, stem+".head.pprof")}}
	switch r.err = os.MkdirAll(p.Folder, 0o755); {
	case r.err != nil:
	case kind == plan.InstructionSamples:
		r.iterations = p.Counts.Iterations
		for side, counted := range p.Counts.Profiles {
			r.err = errors.Join(r.err, save(counted, r.files[side]))
		}
	case p.late:
		r.err = errLate
	default:
		r.err = p.run(ctx, kind, r)
	}
	if p.taken == nil {
		p.taken = map[string]*recording{}
	}
	p.taken[kind] = r
	return r
}

func save(p *profile.Profile, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(p.Write(file), file.Close())
}

// run profiles the same iterations on both sides. Waits are profiled one side after the other, since a stop would look like one.
func (p *profiler) run(ctx context.Context, kind string, r *recording) (err error) {
	run := worker.Run{Wait: 1, Length: p.length / 2, Method: p.Timing.Method, Stride: 1}
	if kind == worker.WaitProfile {
		run.Length /= 4
	}
	run.Iterations = int(min(max(run.Length.Seconds()/max(p.Timing.Paces[plan.Base].PerIteration(), p.Timing.Paces[plan.Head].PerIteration()), 1), 1e9))
	if kind == worker.HeapProfile {
		run.Iterations = min(max(run.Iterations/50, 1), maxHeapIterations)
	}
	r.iterations = run.Iterations
	var jobs [2]plan.Job
	for side := range jobs {
		env := plan.TimingEnv()
		if kind == worker.HeapProfile {
			env = append(env, p.Package.Targets[side].Tree.Debug("memprofilerate=0"))
		}
		if p.StartsCommand() {
			more, err := p.commandEnv(ctx, side, kind, r.files[side])
			if env = append(env, more...); err != nil {
				return err
			}
		}
		jobs[side] = plan.Job{Target: p.Package.Targets[side], Env: env, Timeout: p.Timeout, Requests: []worker.Request{{
			Function: p.Function(side), Pattern: plan.Narrow(p.Bench, p.Function(side)), Runs: map[string]worker.Run{p.Names[side]: run},
			Siblings: p.Timing.NeedsSiblings, Profile: kind, ProfileFile: r.files[side],
		}}}
	}
	var results [2]*plan.Result
	outcomes := [2]*plan.Outcome{{}, {}}
	if kind != worker.WaitProfile {
		outcomes, err = p.Workers.Pair(ctx, jobs)
	}
	for side := 0; side < len(jobs) && err == nil; side++ {
		// It may not run beside the other side.
		if outcomes[side].Results[p.Names[side]] == nil {
			if outcomes[side], err = p.Workers.Run(ctx, jobs[side]); err != nil {
				return err
			}
		}
		result := outcomes[side].Results[p.Names[side]]
		if result == nil {
			return errors.New(cmp.Or(plan.FirstLines(outcomes[side].Trouble(), 1), "it gave no result"))
		}
		if results[side] = result; p.StartsCommand() {
			err = joinCommands(r.files[side])
		}
	}
	if err == nil {
		r.timed = new(lockstep.Reader).Needed(results)
	}
	return err
}
