package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/results"
)

func (s *subject) gate(ctx context.Context, with settings, number uint64) ([]results.Row, error) {
	out, err := output(ctx, s.dir, filepath.Join(s.scratch, "tensorbench"), "gate", "--format=json", "--base=main", "--profiles="+s.scratch,
		"--bench="+with.bench, "--budget="+with.budget.String(), "--threshold="+with.threshold)
	var c results.Comparison
	if jsonErr := json.Unmarshal([]byte(out), &c); jsonErr != nil || c.Verdict == results.Failed {
		return nil, errors.Join(err, jsonErr)
	}
	return c.Benchmarks, with.save(fmt.Sprintf("%d.json", number), out)
}

func (s settings) save(name, text string) error {
	if s.keep == "" {
		return nil
	}
	return errors.Join(os.MkdirAll(s.keep, 0o755), os.WriteFile(filepath.Join(s.keep, name), []byte(text), 0o644))
}

// recipe is the usual way: all of one side, then the other, and a row is a
// regression if benchstat shows a change past the threshold.
func (s *subject) recipe(ctx context.Context, with settings, number uint64) ([]results.Row, error) {
	threshold, err := strconv.ParseFloat(strings.TrimSuffix(with.threshold, "%"), 64)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, step := range []string{"push", "pop"} {
		if _, err := s.git(ctx, "stash", step); err != nil {
			return nil, err
		}
		text, err := output(ctx, s.dir, "go", "test", "-run=^$", "-count=10", "-timeout=0", "-bench="+with.bench, "-benchtime="+with.recipe.String())
		files = append(files, filepath.Join(s.scratch, step+".txt"))
		if err := errors.Join(err, os.WriteFile(files[len(files)-1], []byte(text), 0o644), with.save(fmt.Sprintf("%d.%s.txt", number, step), text)); err != nil {
			return nil, err
		}
	}
	table, err := output(ctx, s.dir, filepath.Join(s.scratch, "benchstat"), "-format=csv", files[0], files[1])
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(strings.NewReader(table))
	reader.FieldsPerRecord = -1
	records, err := reader.ReadAll()
	var rows []results.Row
	for _, cells := range records {
		if len(cells) < 7 || !strings.HasPrefix(cells[6], "p=") {
			continue
		}
		row := results.Row{Name: "Benchmark" + cells[0], Unit: "sec/op", Verdict: results.Unchanged, Gated: true}
		if percent, err := strconv.ParseFloat(strings.TrimSuffix(cells[5], "%"), 64); err == nil && percent > threshold {
			row.Verdict, row.Change = results.Regressed, new(percent/100)
		}
		rows = append(rows, row)
	}
	return rows, err
}
