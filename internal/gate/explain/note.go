package explain

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/explain/blame"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

const (
	maxReasons = 4
	maxCauses  = 4
	maxLines   = 3
	// fewestSamples is what a CPU profile needs to say anything.
	fewestSamples = 20
)

// explain fills in one row: its reasons first, and then the functions that grew.
func (p *profiler) explain(ctx context.Context, row *Row) error {
	sampleType := sampleTypeOf(row.Unit)
	if sampleType == "" {
		return nil
	}
	if p.direction = forward; row.Improved {
		p.direction = backward
	}
	c := &inquiry{build: p.built[p.direction], diff: p.diffs[p.direction], change: p.diffs[forward], ratio: row.Ratio}
	var err error
	if sampleType == cpuSamples && p.Counts != nil {
		// Counts explain a time only if they have grown by a fair part of it.
		if c.costs, err = p.costs(ctx, plan.InstructionSamples); err == nil && row.Unit != rule.Instructions && c.growth() < (row.Ratio-1)/4*c.Profiles[plan.Base].Sum(nil) {
			c.costs = nil
		}
	}
	if c.costs == nil {
		c.costs, err = p.costs(ctx, sampleType)
	}
	if errors.Is(err, errLate) {
		return nil
	} else if err != nil {
		return err
	}
	// These two only add reasons.
	if heap, err := p.costs(ctx, heapObjects); err == nil {
		c.heap = heap
	}
	if isTime(row.Unit) && row.Unit != rule.CPU {
		c.waits = p.waits(ctx, row)
	}
	if !c.Sampled || c.Profiles[plan.Head].Sum(nil) >= fewestSamples {
		c.causes = c.Causes(maxCauses)
	}

	reasons := c.reasons()
	row.Reasons = reasons[:min(len(reasons), maxReasons)]
	lines := append(c.describeReasons(row.Reasons), c.describeCauses()...)
	files := turned(p.direction, c.files)
	row.Note = strings.Join(append(lines, fmt.Sprintf("profiles: go tool pprof -sample_index=%s -diff_base %s %s",
		c.sampleType, plan.ShellQuote(files[plan.Base]), plan.ShellQuote(files[plan.Head]))), "\n")
	for _, cause := range c.causes {
		totals := turned(p.direction, cause.Totals)
		row.Causes = append(row.Causes, record.Cause{
			Function: cause.Function, Place: c.shown(placeOf(cause)), Own: cause.Own, Base: totals[plan.Base], Head: totals[plan.Head], Edited: isEdited(cause),
		})
	}
	shown := c.costs
	if c.Sampled && len(reasons) > 0 && reasons[0].Kind == record.Wait {
		shown = c.waits.costs
	}
	per, unit := shown.scale()
	if frames := (blame.Pair{Profiles: turned(p.direction, shown.Profiles)}).Flame(per); frames != nil {
		row.Flame = &record.FlameGraph{Unit: unit, Frames: frames}
	}
	return nil
}

// isEdited is false for a function that only uses an edited constant or variable.
func isEdited(c blame.Cause) bool { return c.Edit != nil && c.Edit.Name == "" }

// placeOf is the line of the edit, if that is in the function.
func placeOf(c blame.Cause) record.Place {
	if isEdited(c) {
		return c.Edit.Place
	}
	return c.Place
}

func (c *costs) growth() float64 {
	return c.Profiles[plan.Head].Sum(nil) - c.Profiles[plan.Base].Sum(nil)
}

// scale returns what the values are divided by to be shown, and their unit then.
func (c *costs) scale() (per float64, unit string) {
	switch per = float64(c.iterations); c.sampleType {
	case plan.InstructionSamples:
		return per, rule.Instructions
	case heapBytes:
		return per, "B/op"
	case heapObjects:
		return per, "allocs/op"
	case delay:
		return per * float64(time.Second), "sec/op waiting"
	}
	return 1, record.CPUSamples
}

// amount words a growth: exactly if the profile is exact, and else as a share.
func (c *costs) amount(growth float64) string {
	base := c.Profiles[c.direction.side(plan.Base)].Sum(nil)
	if c.direction == backward {
		growth = -growth
	}
	switch per, unit := c.scale(); {
	case !c.Sampled && math.Abs(growth/per) >= 1000:
		return fmt.Sprintf("%+.0f %s", growth/per, unit)
	case !c.Sampled:
		return fmt.Sprintf("%+.3g %s", growth/per, unit)
	case base < fewestSamples:
		return fmt.Sprintf("%.0f%% of the head's CPU time", 100*max(growth, 0)/c.Profiles[plan.Head].Sum(nil))
	default:
		return fmt.Sprintf("%+.0f%% of the base's CPU time", 100*growth/base)
	}
}

func (c *inquiry) describeReasons(reasons []record.Reason) (lines []string) {
	for _, reason := range reasons {
		lines = append(lines, reason.Placed())
	}
	switch samples := c.Profiles[plan.Head].Sum(nil); {
	case len(lines) > 0:
		return lines
	case c.Sampled && samples < fewestSamples:
		return []string{fmt.Sprintf("no reason was found: the CPU profile has only %.0f samples", samples)}
	}
	return []string{"no reason was found: no function stands out in the profiles"}
}

func (c *inquiry) describeCauses() (lines []string) {
	for i, cause := range c.causes {
		if i == 0 {
			lines = append(lines, c.direction.say("grew most:", "shrank most:"))
		}
		line := fmt.Sprintf("  %s (%s) %s", cause.Function, c.shown(placeOf(cause)), c.amount(cause.Growth()))
		switch {
		case isEdited(cause):
			line += ", edited"
		case cause.Edit != nil:
			line += ", uses the changed " + cause.Edit.Name
		}
		lines = append(lines, line)
		for _, l := range cause.Lines[:min(len(cause.Lines), maxLines)] {
			if c.sampleType == plan.InstructionSamples && cause.Own && len(cause.Lines) > 1 && l.Growth > cause.Growth()/20 {
				lines = append(lines, fmt.Sprintf("    %s %s", c.shown(l.Place), c.amount(l.Growth)))
			}
		}
	}
	return lines
}
