package profiler

import (
	"fmt"
	"strings"

	"github.com/tensorbench/tensorbench/internal/inject/memprobe"
)

// A Site is a call stack and what it held.
type Site struct {
	Amount int64   // bytes, goroutines or files
	Stack  []Frame // innermost first; for a goroutine, its go statement
}

// A Frame is one call in a stack.
type Frame struct {
	Function string
	File     string
	Line     int
}

// String writes the stack as a panic would.
func (s Site) String() string {
	lines := make([]string, len(s.Stack))
	for i, f := range s.Stack {
		lines[i] = fmt.Sprintf("%s\n\t%s:%d", f.Function, f.File, f.Line)
	}
	return strings.Join(lines, "\n")
}

func exportSites(sites []memprobe.Site) []Site {
	var exported []Site
	for _, site := range sites {
		stack := make([]Frame, 0, len(site.Stack))
		for _, f := range site.Stack {
			if !strings.HasPrefix(f.Function, "github.com/tensorbench/tensorbench/profiler.Measure") {
				stack = append(stack, Frame(f))
			}
		}
		exported = append(exported, Site{site.Amount, stack})
	}
	return exported
}

func writeSites(b *strings.Builder, sites []Site, amount func(int64) string) {
	for _, site := range sites {
		fmt.Fprintf(b, "\n  %s from\n    %s", amount(site.Amount), strings.ReplaceAll(site.String(), "\n", "\n    "))
	}
}
