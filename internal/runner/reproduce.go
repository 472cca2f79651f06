package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// reproduce returns the command that measures one benchmark's regression again.
func (g *gate) reproduce(b *benchmark, unit string) string {
	names := slices.Compact([]string{b.name, b.nameOn(base)})
	args := []string{"tensorbench gate --base", g.commit[:12], "--bench", shellQuote(exactPattern(names...))}
	if g.Head != "" {
		args[0] = fmt.Sprintf("git checkout %.12s && %s", g.Head, args[0])
	}
	args = append(args, g.judgingFlags(slices.Contains(rule.MemoryPassUnits(), unit) && g.Memory)...)
	if g.PolicyFile != "" {
		args = append(args, "--policy", shellQuote(g.PolicyFile))
	}
	return strings.Join(append(args, b.pkg.path), " ")
}

// judgingFlags returns the flags that change what is measured, or its verdict.
func (g *gate) judgingFlags(memory bool) []string {
	var args []string
	if g.Threshold != rule.DefaultThreshold {
		args = append(args, fmt.Sprintf("--threshold %.6g%%", 100*g.Threshold))
	}
	if memory {
		args = append(args, "--memory")
	}
	if g.Short {
		args = append(args, "--short")
	}
	for _, flag := range g.BuildFlags {
		args = append(args, shellQuote("--build-flag="+flag))
	}
	return args
}
