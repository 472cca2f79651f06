package reach

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/sys/checkout"
)

// classify says how near the change has come, going by a part of a probe's outcome.
func (f *Finder) classify(p *probe, outcome *plan.Outcome, trace *plan.Trace) plan.Reach {
	if outcome.Trace == nil {
		p.opened = true
		return p.unprobed()
	}
	// A child process is not followed, and what is read from a file may be used at any time.
	unknownChild := trace.Spawned && !p.OnlyCommands
	outside := p.Outside && (unknownChild || slices.ContainsFunc(trace.Opened, f.isChanged) || slices.ContainsFunc(trace.Opened, p.isChangedCommand))
	if p.opened = p.opened || outside; p.Outside {
		f.warnOfIgnored(trace.Opened)
	}
	switch {
	case trace.Timed || outside:
		return plan.Timed
	case trace.Touched:
		return min(p.least, plan.Setup)
	}
	return p.least
}

// unprobed is the reach where this system allows no probes.
func (p *probe) unprobed() plan.Reach {
	if p.Outside || p.diff != nil && (p.hasPath() || p.diff.ReachesAtStart()) {
		return plan.Timed
	}
	return p.least
}

// isChanged reports whether a path is a changed file, or a folder whose list of names has changed.
func (f *Finder) isChanged(path string) bool {
	trees := f.Snapshot.Trees
	root := trees[plan.Head].Root
	if !checkout.Within(root, path) {
		// Code that names the working tree itself reads the same file on both sides.
		return false
	}
	rel, _ := filepath.Rel(root, path)
	if _, changed := slices.BinarySearch(f.Snapshot.Changes, filepath.ToSlash(rel)); changed {
		return true
	}
	return slices.ContainsFunc(f.Snapshot.Changes, func(name string) bool {
		file := filepath.Join(root, name)
		if checkout.Within(file, path) {
			return true // through a link that has changed
		}
		if !checkout.Within(path, file) {
			return false
		}
		for filepath.Dir(file) != path && file != path {
			file = filepath.Dir(file)
		}
		_, inHead := os.Lstat(file)
		_, inBase := os.Lstat(filepath.Join(trees[plan.Base].Root, rel, filepath.Base(file)))
		return (inHead == nil) != (inBase == nil)
	})
}

// warnOfIgnored names the build products that a benchmark uses and git does not hold.
func (f *Finder) warnOfIgnored(opened []string) {
	tree := f.Snapshot.Trees[plan.Head]
	for _, path := range opened {
		if !slices.ContainsFunc(tree.Ignored, func(ignored string) bool { return checkout.Within(filepath.Join(tree.Root, ignored), path) }) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && (info.Mode()&0o111 != 0 || plan.IsNative(path) || filepath.Ext(path) == ".wasm") {
			f.Log.Warn("git ignores %s, so both sides use the working tree's copy and a change to it is not tested", tree.Slashed(path))
		}
	}
}

// reachOf returns the reach of one of the head's benchmarks.
func (f *Finder) reachOf(p *probe, name string) plan.Reach {
	reach, ok := p.reach[name]
	if !ok {
		return p.sides[plan.Head].problems[name].reach
	}
	// A limit needs a figure.
	if reach != plan.Identical && f.Policy.Limits(p.Path, name) {
		return plan.Timed
	}
	return reach
}
