package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// reproduce returns the command that measures one benchmark's regression again.
func (g *gate) reproduce(c *plan.Case, unit string) string {
	pattern := plan.ExactPattern(slices.Compact([]string{c.Name(), c.Names[plan.Base]})...)
	if c.Test != nil {
		pattern = "^$"
	}
	return g.command(pattern, slices.Contains(rule.MemoryPassUnits(), unit) && g.Memory, unit == rule.Instructions && g.Counter != "", c.Package.Path)
}

// finish returns the command that measures the benchmarks that have no verdict.
func (g *gate) finish(open []*finding) string {
	const longestPattern = 300
	var names, functions, packages []string
	var budget time.Duration
	for _, f := range open {
		names, functions = append(names, f.Names[:]...), append(functions, f.Function(plan.Base), f.Function(plan.Head))
		packages, budget = append(packages, f.Package.Path), budget+max(f.wants, 2*slowBudget*f.Slow, 3*time.Second)
	}
	distinct := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
	pattern := plan.ExactPattern(distinct(names)...)
	if len(pattern) > longestPattern {
		pattern = "^(" + strings.Join(distinct(functions), "|") + ")$"
	}
	if len(pattern) > longestPattern {
		pattern, budget = g.Bench, budget+g.Budget
	}
	budget = max(budget, g.Budget).Truncate(time.Minute) + time.Minute
	flags := fmt.Sprintf("--budget %.0fm", budget.Minutes())
	if g.MaxTime > 0 && 2*budget > g.MaxTime {
		flags += fmt.Sprintf(" --max-time %.0fm", 2*budget.Minutes())
	}
	return g.command(pattern, g.Memory, g.Counter != "", append([]string{flags}, distinct(packages)...)...)
}

func (g *gate) command(pattern string, memory, counts bool, last ...string) string {
	args := []string{fmt.Sprintf("tensorbench gate --base %.12s", g.snapshot.Trees[plan.Base].Commit), "--bench", plan.ShellQuote(pattern)}
	if g.Head != "" {
		args[0] += fmt.Sprintf(" --head %.12s", g.snapshot.Trees[plan.Head].Commit)
	}
	if g.ExactBase {
		args[0] += " --exact-base"
	}
	args = append(args, g.judgingFlags(memory, counts)...)
	if g.PolicyFile != "" {
		args = append(args, "--policy", plan.ShellQuote(g.PolicyFile))
	}
	return strings.Join(append(args, last...), " ")
}

// judgingFlags returns the flags that change what is measured, or its verdict.
func (g *gate) judgingFlags(memory, counts bool) []string {
	var args []string
	if usual := rule.DefaultThresholds(); g.Thresholds.Other != usual.Other || counts && g.Thresholds != usual {
		args = append(args, fmt.Sprintf("--threshold %.6g%%", 100*g.Thresholds.Other))
	}
	if d := g.Demand; !d.Strict && d.String() != "" {
		args = append(args, "--rule-out "+d.String())
	}
	if g.Precision > 0 {
		args = append(args, fmt.Sprintf("--precision %.6g%%", 100*g.Precision))
	}
	if memory {
		args = append(args, "--memory")
	}
	if counts {
		args = append(args, "--instructions")
	}
	if g.Tests {
		args = append(args, "--tests")
	}
	if g.All {
		args = append(args, "--all")
	}
	if g.Short {
		args = append(args, "--short")
	}
	if len(g.CPU) > 0 {
		args = append(args, "--cpu "+plan.CPUList(g.CPU))
	}
	if g.AsWritten {
		args = append(args, "--as-written")
	}
	repeat := func(name string, values []string) {
		for _, value := range values {
			args = append(args, plan.ShellQuote(name+"="+value))
		}
	}
	repeat("--test-arg", g.TestArgs)
	repeat("--build-flag", g.BuildFlags)
	for side, prefix := range []string{"--base", "--head"} {
		repeat(prefix+"-build-flag", g.Sides[side].Flags)
		repeat(prefix+"-env", g.Sides[side].Env)
	}
	return args
}

// narrowing returns the arguments by which a request leaves out benchmarks.
func narrowing(req plan.Request) string {
	var args []string
	if req.Bench != "." {
		args = append(args, "--bench", plan.ShellQuote(req.Bench))
	}
	if !slices.Contains(req.Packages, "./...") {
		args = append(args, req.Packages...)
	}
	return strings.Join(args, " ")
}
