package blame

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// Profile is the samples of one side, without those of the harness.
type Profile []Sample

// Sample is a cost, and the calls that led to it.
type Sample struct {
	Frames []Frame // the innermost first
	Value  float64
}

// Frame is a call. Own says that its file is in the repository, and so is named from its root.
type Frame struct {
	Function string
	record.Place
	Own, Inlined bool
}

// Locate returns the repository's name for a file, or "".
type Locate func(file string) string

// wrapper ends the name of what the compiler makes of a defer or go statement, which belongs to its function.
var wrapper = regexp.MustCompile(`\.(defer|go)wrap\d+$`)

// FrameAt returns the frame of a function at a line of a file, as a binary names that.
func (locate Locate) FrameAt(function, file string, line int, inlined bool) Frame {
	f := Frame{Function: wrapper.ReplaceAllString(function, ""), Place: record.Place{File: file, Line: line}, Inlined: inlined}
	if name := locate(file); name != "" && !isHarness(f) {
		f.File, f.Own = name, true
	}
	return f
}

// Read takes one sample type of a profile.
func Read(p *profile.Profile, sampleType string, locate Locate) (samples Profile, err error) {
	index := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == sampleType })
	if index < 0 {
		return nil, fmt.Errorf("the profile has no %s", sampleType)
	}
	for _, sample := range p.Sample {
		var frames []Frame
		for _, location := range sample.Location {
			for i, line := range location.Line {
				if line.Function != nil {
					frames = append(frames, locate.FrameAt(line.Function.Name, line.Function.Filename, int(line.Line), i < len(location.Line)-1))
				}
			}
		}
		samples.Add(frames, float64(sample.Value[index]))
	}
	return samples, nil
}

// Add leaves out the work of running benchmarks.
func (p *Profile) Add(frames []Frame, value float64) {
	if i := slices.IndexFunc(frames, func(f Frame) bool { return f.Own || isHarness(f) }); len(frames) > 0 && value != 0 && (i < 0 || frames[i].Own) {
		*p = append(*p, Sample{frames, value})
	}
}

func isHarness(f Frame) bool {
	return strings.HasPrefix(f.Function, "testing.") || strings.HasPrefix(f.Function, "runtime/pprof.") || f.Function == "runtime.main" ||
		strings.Contains(f.Function, "/"+plan.InjectFolder+"/") || strings.Contains(f.Function, "."+plan.WorkerTest)
}

// Sum adds up the samples that have such a frame, or all if there is no test.
func (p Profile) Sum(has func(Frame) bool) (sum float64) {
	for _, s := range p {
		if has == nil || slices.ContainsFunc(s.Frames, has) {
			sum += s.Value
		}
	}
	return sum
}

// Find returns such a frame of the largest sample that has one.
func (p Profile) Find(has func(Frame) bool) (found Frame) {
	most := 0.0
	for _, s := range p {
		if i := slices.IndexFunc(s.Frames, has); i >= 0 && s.Value > most {
			found, most = s.Frames[i], s.Value
		}
	}
	return found
}

// Package returns the import path of the frame's function.
func (f Frame) Package() string { return plan.PackageOf(f.Function) }

var majorVersion = regexp.MustCompile(`(/|%2e)v\d+\.`)

// Short returns a function's name without the folders of its package.
func Short(function string) string {
	function = majorVersion.ReplaceAllString(function, ".")
	name, _, _ := strings.Cut(function, "[")
	return function[strings.LastIndex(name, "/")+1:]
}
