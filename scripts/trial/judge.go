package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// gateFlags has only what was asked for, so that a plain trial measures the gate's own defaults.
func (s settings) gateFlags() (flags []string) {
	if s.bench != "." {
		flags = append(flags, "--bench="+s.bench)
	}
	if s.budget > 0 {
		flags = append(flags, "--budget="+s.budget.String())
	}
	if s.threshold != "" {
		flags = append(flags, "--threshold="+s.threshold)
	}
	if s.counts {
		flags = append(flags, "--instructions")
	}
	return flags
}

func (s *subject) gate(ctx context.Context, with settings, number uint64) (*record.Record, error) {
	args := append([]string{"gate", "--format=json", "--base=main", "--profiles=" + s.scratch}, with.gateFlags()...)
	out, err := output(ctx, s.dir, filepath.Join(s.scratch, "tensorbench"), args...)
	records, readErr := record.Read("the gate's output", strings.NewReader(out))
	if readErr != nil || records[0].Verdict == results.Failed {
		return nil, errors.Join(errors.New("the gate failed"), err, readErr)
	}
	return records[0], with.save(fmt.Sprintf("%d.json", number), out)
}

func (s settings) save(name, text string) error {
	if s.keep == "" {
		return nil
	}
	return errors.Join(os.MkdirAll(s.keep, 0o755), os.WriteFile(filepath.Join(s.keep, name), []byte(text), 0o644))
}

const recipeRounds = 10

// recipe is the usual way, as benchstat's manual advises it: both test binaries
// are built first, and their runs are interleaved.
func (s *subject) recipe(ctx context.Context, with settings, number uint64) (_ *record.Record, err error) {
	threshold := rule.DefaultThreshold
	if with.threshold != "" {
		if threshold, err = rule.ParsePercent(with.threshold); err != nil {
			return nil, err
		}
	}
	sides := [2]string{"base", "head"}
	file := func(side int, suffix string) string { return filepath.Join(s.scratch, sides[side]+suffix) }
	for side, step := range []string{"push", "pop"} {
		if _, err := s.git(ctx, "stash", step); err != nil {
			return nil, err
		}
		if _, err := output(ctx, s.dir, "go", "test", "-c", "-o", file(side, ".exe")); err != nil {
			return nil, err
		}
	}
	texts, err := interleave(recipeRounds, func(side int) (string, error) {
		return output(ctx, s.dir, file(side, ".exe"), "-test.run=^$", "-test.bench="+with.bench, "-test.benchtime="+with.recipe.String())
	})
	for side, text := range texts {
		err = errors.Join(err, os.WriteFile(file(side, ".txt"), []byte(text), 0o644), with.save(fmt.Sprintf("%d.%s.txt", number, sides[side]), text))
	}
	if err != nil {
		return nil, err
	}
	table, err := output(ctx, s.dir, filepath.Join(s.scratch, "benchstat"), "-format=csv", file(0, ".txt"), file(1, ".txt"))
	if err != nil {
		return nil, err
	}
	rows, err := benchstatRows(table, threshold)
	return &record.Record{Comparison: record.Sum(rows, nil)}, err
}

// interleave runs the sides in turn, and returns all that each printed.
func interleave(rounds int, run func(side int) (string, error)) (texts [2]string, err error) {
	for i := 0; i < 2*rounds && err == nil; i++ {
		var text string
		text, err = run(i % 2)
		texts[i%2] += text
	}
	return texts, err
}

// benchstatRows calls a row regressed if benchstat shows a change past the threshold.
// benchstat has no word for inconclusive, so any other row is unchanged.
func benchstatRows(table string, threshold float64) ([]results.Row, error) {
	reader := csv.NewReader(strings.NewReader(table))
	reader.FieldsPerRecord = -1
	records, err := reader.ReadAll()
	var rows []results.Row
	for _, cells := range records {
		if len(cells) < 7 || !strings.HasPrefix(cells[6], "p=") {
			continue
		}
		row := results.Row{Name: "Benchmark" + cells[0], Unit: rule.Time, Verdict: results.Unchanged, Gated: true}
		if percent, err := strconv.ParseFloat(strings.TrimSuffix(cells[5], "%"), 64); err == nil && percent/100 > threshold {
			row.Verdict, row.Change = results.Regressed, new(percent/100)
		}
		rows = append(rows, row)
	}
	return rows, err
}
