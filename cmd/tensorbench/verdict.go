package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/analysis/scaling"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/view/report"
	"github.com/tensorbench/tensorbench/results"
)

// verdictFlags are shared by the commands that end in a verdict.
type verdictFlags struct {
	format report.Format
	strict bool
	table  bool
}

func (f *verdictFlags) add(cmd *cobra.Command) {
	addFormatFlag(cmd, &f.format)
	cmd.Flags().BoolVar(&f.strict, "strict", false, "exit with 3 when a row is inconclusive")
}

func addTableFlag(cmd *cobra.Command, table *bool) {
	cmd.Flags().BoolVar(table, "table", false, "print the table and all notes, also when nothing has regressed")
}

// finish prints the comparison and returns its exit code.
func (f *verdictFlags) finish(cmd *cobra.Command, c *record.Record) error {
	c.Scaling = scaling.Sweeps(c.Benchmarks)
	if c.WantsImprovement() {
		c.Run.Improved = new(!c.LacksImprovement())
	}
	switch err := report.Comparison(cmd.OutOrStdout(), c, f.format, f.table); {
	case err != nil:
		return err
	case c.Verdict == results.Failed:
		return exitCode(exitError)
	case c.Verdict == results.Regressed, c.LacksImprovement():
		return exitCode(exitRegressed)
	case c.Verdict == results.Inconclusive && f.strict, len(c.Unproven()) > 0:
		return exitCode(exitInconclusive)
	}
	return nil
}

// demand is the flag --rule-out.
type demand rule.Demand

func addRuleOutFlag(cmd *cobra.Command, d *rule.Demand, fallback string) {
	cmd.Flags().Var((*demand)(d), "rule-out", "exit with 3 unless each row has ruled out a slowdown of this `percent`, or off (default: "+fallback+")")
}

func (d *demand) String() string { return rule.Demand(*d).String() }
func (d *demand) Type() string   { return "percent" }

func (d *demand) Set(text string) error {
	parsed, err := rule.ParseDemand(text)
	*d = demand(parsed)
	return err
}

func addThresholdFlag(cmd *cobra.Command, thresholds *rule.Thresholds) {
	*thresholds = rule.DefaultThresholds()
	cmd.Flags().Var((*percent)(thresholds), "threshold", "the change that a row may have; unless it is given, counted instructions have 1%")
}

// compareOptions passes the thresholds on to package results.
func compareOptions(thresholds rule.Thresholds) []results.Option {
	if thresholds == rule.DefaultThresholds() {
		return nil
	}
	return []results.Option{results.Threshold(thresholds.Other)}
}

func addAllowRemovedFlag(cmd *cobra.Command, allow *bool) {
	cmd.Flags().BoolVar(allow, "allow-removed", false, "do not fail on a benchmark that is gone")
}

// share is a percentage above 0.
type share float64

func (s *share) String() string { return strconv.FormatFloat(100*float64(*s), 'g', 6, 64) }
func (s *share) Type() string   { return "percent" }

func (s *share) Set(text string) error {
	value, err := rule.ParsePercent(text)
	if *s = share(value); err != nil || value == 0 {
		return errors.New("write a percentage above 0 with its sign, such as 5% or 0.5%")
	}
	return nil
}

// percent is one share for all rows, written as 3%.
type percent rule.Thresholds

func (p *percent) String() string { return strconv.FormatFloat(100*p.Other, 'g', 6, 64) + "%" }
func (p *percent) Type() string   { return "percent" }

func (p *percent) Set(text string) error {
	share, err := rule.ParsePercent(text)
	*p = percent{Other: share, Counts: share}
	return err
}
