//go:build go1.23

package memprobe

import (
	"cmp"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// A Site is a call stack and what it holds: bytes, goroutines or files.
type Site struct {
	Amount int64
	Stack  []Frame // innermost first
}

// A Frame is one call in a stack.
type Frame struct {
	Function string
	File     string
	Line     int
}

const mostSites = 5

// largest returns the sites that matter, largest first.
func largest(sites []Site) []Site {
	slices.SortStableFunc(sites, func(a, b Site) int { return cmp.Compare(b.Amount, a.Amount) })
	for i, site := range sites {
		if i == mostSites || site.Amount <= sites[0].Amount/100 {
			return sites[:i]
		}
	}
	return sites
}

// ownPrefix starts the names of this package's functions, wherever it is overlaid.
var ownPrefix = reflect.TypeFor[Site]().PkgPath() + "."

func isRuntime(f Frame) bool {
	return strings.HasPrefix(f.Function, "runtime.") || strings.HasPrefix(f.Function, "internal/runtime/")
}

// workloadFrames returns the part of a stack between the runtime and whatever
// drives the workload. It returns nil for an allocation of the measuring itself.
func workloadFrames(pcs []uintptr) []Frame {
	var stack []Frame
	for frames, more := runtime.CallersFrames(pcs), len(pcs) > 0; more; {
		var f runtime.Frame
		f, more = frames.Next()
		stack = append(stack, Frame{f.Function, f.File, f.Line})
	}
	first := slices.IndexFunc(stack, func(f Frame) bool { return !isRuntime(f) })
	if first < 0 {
		return stack // such as the record of a new goroutine
	}
	stack = stack[first:]
	if strings.HasPrefix(stack[0].Function, ownPrefix) || slices.ContainsFunc(stack, isSampler) {
		return nil
	}
	if driver := slices.IndexFunc(stack, isDriver); driver > 0 {
		return stack[:driver]
	}
	return stack
}

func isDriver(f Frame) bool {
	return strings.HasPrefix(f.Function, ownPrefix) || f.Function == "testing.(*B).runN" || f.Function == "runtime.goexit"
}

func isSampler(f Frame) bool {
	return f.Function == ownPrefix+"(*sampler).loop" || f.Function == ownPrefix+"(*sampler).prepare"
}
