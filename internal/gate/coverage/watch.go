package coverage

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// mostPoints is what a process can be given in about a tenth of a second.
const mostPoints = 20_000

// functionsOf reads each binary once.
func (t *Tracer) functionsOf(ctx context.Context, target *plan.Target) ([]function, error) {
	binary, err := t.Builder.Binary(ctx, target, 0)
	if err != nil {
		return nil, err
	}
	once, _ := t.binaries.LoadOrStore(binary, sync.OnceValues(func() ([]function, error) {
		// Only the head is traced in a further copy.
		side := plan.Head
		if target.Tree == t.Snapshot.Trees[plan.Base] {
			side = plan.Base
		}
		return readFunctions(binary, func(file string) string { return t.Snapshot.Locate(side, file) })
	}))
	functions, err := once.(func() ([]function, error))()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", plan.ErrNoProbes, err)
	}
	return functions, nil
}

// newWatch puts a breakpoint at each run of instructions from a span, wherever it was inlined.
// A span goes by its index. Those that the binary lacks are not in the watch.
func newWatch(functions []function, spans []plan.Span) *plan.Watch {
	w := &plan.Watch{Each: true, Addresses: map[string][]uint64{}}
	for _, f := range functions {
		w.Addresses[f.name] = append(w.Addresses[f.name], f.entry)
	}
	lines := spansByLine(functions, spans)
	points, inner := make([][]uint64, len(spans)), make([][]uint64, len(spans))
	total := 0
	for _, f := range functions {
		for i, r := range f.runs {
			// In assembly, a line may be a part of an instruction, or data.
			if i > 0 && filepath.Ext(r.file) == ".s" {
				break
			}
			for _, span := range lines[place{r.file, r.line}] {
				if total++; i > 0 && slices.Contains(lines[place{f.runs[0].file, f.runs[0].line}], span) {
					inner[span] = append(inner[span], r.address)
				} else {
					points[span] = append(points[span], r.address)
				}
			}
		}
	}
	for i, span := range spans {
		// A function's own entry tells nearly as much. Only a call that began before the timer is missed.
		if total <= mostPoints {
			points[i] = append(points[i], inner[i]...)
		}
		points[i] = append(points[i], entriesOf(functions, span.Packages)...)
		if points[i] = append(points[i], w.Addresses[span.Symbol]...); len(points[i]) > 0 {
			w.Functions, w.Addresses[strconv.Itoa(i)] = append(w.Functions, strconv.Itoa(i)), points[i]
		}
	}
	return w
}

func entriesOf(functions []function, packages []string) (entries []uint64) {
	wanted := map[string]bool{}
	for _, path := range packages {
		wanted[path] = true
	}
	for i := 0; len(wanted) > 0 && i < len(functions); i++ {
		if wanted[plan.PackageOf(functions[i].name)] {
			entries = append(entries, functions[i].entry)
		}
	}
	return entries
}

type place struct {
	file string
	line int
}

var call = regexp.MustCompile(`(\w+)\(`)

func spansByLine(functions []function, spans []plan.Span) map[place][]int {
	lines, byName := map[place][]int{}, map[string][]int{}
	for i, span := range spans {
		for line := span.First; span.File != "" && line <= span.Last; line++ {
			lines[place{span.File, line}] = append(lines[place{span.File, line}], i)
		}
		if span.Callers != "" {
			byName[span.Callers] = append(byName[span.Callers], i)
		}
	}
	read := map[string]bool{"": true}
	for _, f := range functions {
		for _, r := range f.runs {
			if len(byName) == 0 || read[r.file] {
				continue
			}
			read[r.file] = true
			text, _ := os.ReadFile(r.file) // a file of the overlay is not there
			for i, line := range bytes.Split(text, []byte("\n")) {
				for _, match := range call.FindAllSubmatch(line, -1) {
					if called := byName[string(match[1])]; called != nil && !bytes.HasPrefix(line, []byte("func ")) {
						lines[place{r.file, i + 1}] = append(lines[place{r.file, i + 1}], called...)
					}
				}
			}
		}
	}
	return lines
}

// CountsOnly reports whether each compiled copy of the loop on that line does nothing but count.
func (t *Tracer) CountsOnly(ctx context.Context, target *plan.Target, loop plan.Span) (bool, error) {
	// An increment, a comparison and two jumps, with room to spare. The marks of inlined calls do nothing.
	const mostBytes = 32
	marks := [][]byte{{0x90}, {0x1f, 0x20, 0x03, 0xd5}}
	functions, err := t.functionsOf(ctx, target)
	found := false
	for _, f := range functions {
		header := func(r run) bool { return r.file == loop.File && r.line == loop.First }
		first, last := slices.IndexFunc(f.runs, header), len(f.runs)-1
		if first < 0 {
			continue
		}
		for !header(f.runs[last]) {
			last--
		}
		size := 0
		for i, r := range f.runs {
			inBody := r.file == loop.File && r.line > loop.First && r.line <= loop.Last
			switch {
			case header(r):
				size += len(r.code)
			case !inBody && (i < first || i > last):
			case !slices.ContainsFunc(marks, func(mark []byte) bool { return len(bytes.ReplaceAll(r.code, mark, nil)) == 0 }):
				return false, nil
			}
		}
		if found = true; size > mostBytes {
			return false, nil
		}
	}
	return found, err
}
