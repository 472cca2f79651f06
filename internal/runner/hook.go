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
	hookSite = "\truntime.GC()\n"
	hookCall = "\tTensorbenchBeforeRun(b.name)\n"
	hookVar  = "\nvar TensorbenchBeforeRun = func(name string) { runtime.GC() }\n"
)

// hookedTesting returns testing/benchmark.go with that hook, or "" for a
// toolchain where it does not fit. The gate then works as before, with more noise.
func (s *side) hookedTesting() (path, text string) {
	path = filepath.Join(s.goroot, "src", "testing", "benchmark.go")
	source, err := os.ReadFile(path)
	before, runN, found := strings.Cut(string(source), "func (b *B) runN(")
	body, _, _ := strings.Cut(runN, "\n}\n")
	// A toolchain that the go command downloaded lies in the module cache, which takes no overlay.
	if err != nil || !found || strings.Count(body, hookSite) != 1 || strings.Contains(s.goroot, "toolchain@") {
		return "", ""
	}
	return path, before + "func (b *B) runN(" + strings.Replace(runN, hookSite, hookCall, 1) + hookVar
}
