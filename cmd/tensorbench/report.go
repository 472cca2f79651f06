package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/analysis/scaling"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/internal/view/report"
	"github.com/tensorbench/tensorbench/results"
)

// reportFlags choose a view of a verdict.
type reportFlags struct {
	format, output, limits string
	thresholds             rule.Thresholds
	withHistory, table     bool
	store                  storeFlags
}

// plainViews need nothing but the verdict.
func plainViews(table bool) map[string]func(io.Writer, *record.Record) error {
	views := map[string]func(io.Writer, *record.Record) error{
		"csv":          report.CSV,
		"junit":        report.JUnit,
		"summary":      report.Summary,
		"comment":      report.Comment,
		"annotations":  report.Annotations,
		"code-quality": report.CodeQuality,
	}
	for _, format := range []report.Format{report.Text, report.Markdown, report.JSON} {
		views[string(format)] = func(w io.Writer, r *record.Record) error { return report.Comparison(w, r, format, table) }
	}
	return views
}

func reportFormats() []string {
	return append([]string{"html"}, slices.Sorted(maps.Keys(plainViews(false)))...)
}

func newReportCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report FILE | OLD NEW",
		Short: "Write a verdict as one HTML file, as CSV, or for a CI system",
		Long: `Report takes the JSON of gate, merge or compare, or one or two outputs of go test
-bench. It exits with 0 once it has written the report, whatever the verdict.

  html                  one file that works offline; report.html unless --output is set
  csv                   a line for each row
  junit                 JUnit XML
  summary, comment      Markdown within GitHub's limits for a job summary and for a comment
  annotations           GitHub's workflow commands
  code-quality          GitLab's Code Quality report
  text, markdown, json  as the gate prints them`,
		Example: `  tensorbench gate --memory --format json > ../verdict.json
  tensorbench report --history ../verdict.json
  tensorbench report --format csv old.txt new.txt`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 {
				return fmt.Errorf("report needs the JSON of the gate, or one or two outputs of go test -bench, and got %d files", len(args))
			}
			return nil
		},
		RunE: f.run,
	}
	cmd.Flags().StringVar(&f.format, "format", "html", "one of the `formats` above")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "the `file` to write, or - for standard output")
	cmd.Flags().BoolVar(&f.withHistory, "history", false, "add the history to the HTML; each --history flag below implies this")
	completeFlag(cmd, "format", reportFormats()...)
	f.store.add(cmd, "history-")
	addTableFlag(cmd, &f.table)
	addLimitsFlag(cmd, &f.limits)
	addThresholdFlag(cmd, &f.thresholds)
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, args []string) error {
	view := plainViews(f.table)[f.format]
	if f.format == "html" {
		view, f.output = func(w io.Writer, r *record.Record) error { return f.html(cmd, w, r) }, cmp.Or(f.output, "report.html")
	}
	if view == nil {
		return fmt.Errorf("--format %s: use one of %s", f.format, strings.Join(reportFormats(), ", "))
	}
	for _, path := range args {
		if sameFile(path, f.output) {
			return fmt.Errorf("%s is an input: name another file with --output", path)
		}
	}
	r, err := f.read(cmd, args)
	if err != nil {
		return err
	}
	r.Scaling = scaling.Sweeps(r.Benchmarks)
	var out bytes.Buffer
	if err := view(&out, r); err != nil {
		return err
	}
	if f.output == "" || f.output == "-" {
		_, err = out.WriteTo(cmd.OutOrStdout())
		return err
	}
	if err := os.WriteFile(f.output, out.Bytes(), 0o644); err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "wrote", f.output)
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

func (f *reportFlags) read(cmd *cobra.Command, args []string) (*record.Record, error) {
	if len(args) == 1 {
		return readVerdict(cmd, args[0])
	}
	var sets [2]*results.Set
	var texts [2]*benchtext.Output
	for side, path := range args {
		data, err := readInput(cmd, path, readWhole)
		if err != nil {
			return nil, err
		}
		if _, err := record.Read(path, bytes.NewReader(data)); err == nil {
			return nil, fmt.Errorf("%s is a verdict, and a report shows one: join shards with tensorbench merge", inputName(path))
		}
		if sets[side], err = results.Read(inputName(path), bytes.NewReader(data)); err != nil {
			return nil, err
		}
		if texts[side], err = benchtext.Read(inputName(path), bytes.NewReader(data)); err != nil {
			return nil, err
		}
	}
	c, err := results.Compare(sets[0], sets[1], compareOptions(f.thresholds)...)
	if err != nil {
		return nil, err
	}
	r := &record.Record{Comparison: *c, Run: &record.Run{Machine: record.MachineOf(texts[1].Config, 0)}}
	r.AddSamples(texts[0], texts[1])
	return r, nil
}

func (f *reportFlags) html(cmd *cobra.Command, w io.Writer, r *record.Record) (err error) {
	page := report.Page{Record: r, Thresholds: f.thresholds}
	if f.withHistory || f.store != (storeFlags{}) {
		if page.History, err = f.store.load(cmd, func(record.Key) bool { return true }); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(r.Benchmarks, func(row results.Row) bool { return row.Unit == "B/s" || row.Unit == "FLOP/s" }) {
		limits, err := findLimits(cmd, f.limits)
		if err != nil {
			return err
		}
		page.Roofline = limits.Place(r)
	}
	return report.HTML(w, page)
}
