package reach

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/reach/symbols"
	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// NewestGo is the newest toolchain that the reader of object files and the probes are tested with.
const NewestGo = "1.27"

// checkToolchains measures all that a toolchain builds if reach does not work with it. It relies on object files and on package testing, which Go may change.
func (f *Finder) checkToolchains(ctx context.Context, surveys []*survey) {
	faults := map[string]error{}
	for _, s := range surveys {
		if s.usable() && s.canary != nil && s.least != plan.Timed {
			version := s.Targets[plan.Head].Toolchain.Version
			if _, checked := faults[version]; !checked {
				faults[version] = f.readCanary(s)
			}
		}
	}
	probed := map[string]bool{}
	for _, s := range surveys {
		if s.usable() && s.canary != nil && s.watch != nil {
			if version := s.Targets[plan.Head].Toolchain.Version; faults[version] == nil && !probed[version] {
				faults[version], probed[version] = f.probeCanary(ctx, s), true
			}
		}
	}
	for _, s := range surveys {
		if !s.usable() || s.canary == nil {
			continue
		}
		if version := s.Targets[plan.Head].Toolchain.Version; faults[version] != nil {
			f.Log.Warn("every benchmark that imports the change is measured, as with %s %v; this tensorbench is tested up to Go %s", version, faults[version], NewestGo)
			s.measureAll()
		}
	}
}

func (s *survey) measureAll() {
	s.least, s.diff, s.watch, s.known = plan.Timed, nil, nil, nil
	for _, p := range s.probes {
		p.ruledOut, p.cached, p.remote = false, false, false
	}
}

// canaryOf returns the worker's archive.
func canaryOf(archives []plan.Archive) *plan.Archive {
	if i := slices.IndexFunc(archives, func(a plan.Archive) bool { return strings.HasSuffix(a.ImportPath, plan.InjectFolder+"/worker") }); i >= 0 {
		return &archives[i]
	}
	return nil
}

// canaryIn returns the canary's name among those of functions, or "".
func canaryIn(functions []string) string {
	if i := slices.IndexFunc(functions, func(name string) bool { return strings.HasSuffix(name, plan.InjectFolder+"/worker.Canary") }); i >= 0 {
		return functions[i]
	}
	return ""
}

// readCanary checks that a function that is known to be new is found changed, and that a known call is found.
func (f *Finder) readCanary(s *survey) error {
	diff, err := f.archives.Compare(nil, []symbols.Archive{symbols.Archive(*s.canary)})
	if err != nil {
		return err
	}
	if name := canaryIn(diff.Changed); name == "" || len(diff.Callers(name)) == 0 {
		return errors.New("a known call is missing from the compiled code")
	}
	return nil
}

// probeCanary checks that a probe sees a known function as timed. A binary that does not start, or cannot be probed, is for the listing to deal with.
func (f *Finder) probeCanary(ctx context.Context, s *survey) error {
	var linked []string
	for name := range s.watch.Addresses {
		linked = append(linked, name)
	}
	outcome, err := f.Workers.Run(ctx, plan.Job{
		Target: s.Targets[plan.Head], Timeout: f.Timeout, Env: plan.TimingEnv(),
		Watch:    &plan.Watch{Functions: []string{canaryIn(linked)}, Addresses: s.watch.Addresses},
		Requests: []worker.Request{{Function: worker.CanaryBenchmark, Pattern: "."}},
	})
	if err != nil || outcome.Trace == nil || outcome.Troubled() {
		return nil
	}
	if result := outcome.Results[worker.CanaryBenchmark]; result == nil || !result.Trace.Timed {
		return errors.New("a probe did not see a known function as timed")
	}
	return nil
}
