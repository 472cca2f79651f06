package runner

import (
	"os"
	"path/filepath"
	"strings"
)

// Package testing collects garbage just before it starts a benchmark's clock, and
// the goroutine comes back from that on any processor. On a shared host each has
// its own speed of the moment, so the worker needs a word right there.
const (
	beforeRunSite = "\truntime.GC()\n"
	beforeRunCall = "\tTensorbenchBeforeRun(b.name)\n"
	beforeRunHook = "\nvar TensorbenchBeforeRun = func(name string) { runtime.GC() }\n"
)

// This is deferred first, so it runs after the benchmark's cleanups.
const (
	afterRunCall = " defer TensorbenchAfterRun();"
	afterRunHook = "\nvar TensorbenchAfterRun = func() {}\n"
)

// When b.Loop has done its iterations, the worker may ask for more. See worker.Hooks.
const (
	loopEndSite = "func (b *B) loopSlowPath() bool {"
	loopEndHook = `
var TensorbenchLoopEnd func(name string, timed time.Duration) (more int)

func (b *B) loopSlowPath() bool {
	// Go 1.24 also comes here after the first iteration.
	if TensorbenchLoopEnd == nil || b.benchTime.n == 0 || b.loop.n < uint64(b.benchTime.n) || !b.timerOn {
		return b.tensorbenchLoopSlowPath()
	}
	b.StopTimer()
	timed := b.duration
	more := TensorbenchLoopEnd(b.name, timed)
	b.benchTime.n += more
	b.loop.n += uint64(more)
	b.StartTimer()
	if more > 0 {
		b.loop.i++
		return true
	}
	defer func() { b.duration = timed }()
	return b.tensorbenchLoopSlowPath()
}
`
)

// hookedTesting returns testing/benchmark.go with the hooks that fit this toolchain, and
// the fields of worker.Hooks for them. Without one the gate still works, with more noise.
func (s *side) hookedTesting() (path, text, fields string) {
	path = filepath.Join(s.goroot, "src", "testing", "benchmark.go")
	source, err := os.ReadFile(path)
	before, runN, found := strings.Cut(string(source), "func (b *B) runN(")
	body, _, _ := strings.Cut(runN, "\n}\n")
	// A toolchain that the go command downloaded lies in the module cache, which takes no overlay.
	if err != nil || !found || strings.Count(body, beforeRunSite) != 1 || strings.Contains(s.goroot, "toolchain@") {
		return "", "", ""
	}
	runN = strings.Replace(strings.Replace(runN, beforeRunSite, beforeRunCall, 1), "{", "{"+afterRunCall, 1)
	text = before + "func (b *B) runN(" + runN + beforeRunHook + afterRunHook
	fields = "BeforeRun: &tensorbenchTesting.TensorbenchBeforeRun, AfterRun: &tensorbenchTesting.TensorbenchAfterRun"
	for _, relied := range []string{loopEndSite, "if b.loop.i < b.loop.n {", "b.loop.n = uint64(b.benchTime.n)", "b.duration += ", "if !b.timerOn {"} {
		if !strings.Contains(text, relied) {
			return path, text, fields
		}
	}
	text = strings.Replace(text, loopEndSite, "func (b *B) tensorbenchLoopSlowPath() bool {", 1) + loopEndHook
	return path, text, fields + ", LoopEnd: &tensorbenchTesting.TensorbenchLoopEnd"
}
