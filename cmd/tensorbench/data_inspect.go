package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/table"
	"github.com/tensorbench/tensorbench/tensor"
)

func newDataInspectCommand() *cobra.Command {
	var flags dataFlags
	var format outputFormat
	var noStats bool
	cmd := &cobra.Command{
		Use:     "inspect FILE",
		Short:   "List a file's tensors, and the columns that cannot be tensors",
		Example: "  tensorbench data inspect train-images-idx3-ubyte.gz\n  tensorbench data inspect --decimal , --format json prices.csv",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := flags.open(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			report, err := inspectData(cmd.Context(), file, !noStats)
			if err != nil {
				return err
			}
			return report.write(cmd.OutOrStdout(), format)
		},
	}
	flags.register(cmd)
	addFormatFlag(cmd, &format)
	cmd.Flags().BoolVar(&noStats, "no-stats", false, "leave out the statistics, which read every element")
	return cmd
}

type dataReport struct {
	Schema   int               `json:"schema"`
	File     string            `json:"file"`
	Format   string            `json:"format"`
	Tensors  []dataTensor      `json:"tensors"`
	Skipped  []dataSkipped     `json:"skipped"`
	Notes    []string          `json:"notes"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

type dataTensor struct {
	Name  string     `json:"name"`
	DType string     `json:"dtype"`
	Shape []int      `json:"shape"`
	Bytes int        `json:"bytes"`
	Stats *dataStats `json:"stats,omitempty"`
}

type dataSkipped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// dataStats has the range and mean of the finite elements, if there are any.
type dataStats struct {
	Min  *float64 `json:"min"`
	Mean *float64 `json:"mean"`
	Max  *float64 `json:"max"`
	NaN  int      `json:"nan"`
	Inf  int      `json:"inf"`
}

func inspectData(ctx context.Context, file *dataset.File, withStats bool) (*dataReport, error) {
	report := &dataReport{
		Schema: 1, File: file.Path, Format: file.Format, Metadata: file.Metadata,
		Tensors: []dataTensor{}, Skipped: []dataSkipped{}, Notes: append([]string{}, file.Notes...),
	}
	for _, c := range file.Columns {
		t := dataTensor{Name: c.Name, DType: c.Tensor.DType().String(), Shape: c.Tensor.Shape(), Bytes: len(c.Tensor.Bytes())}
		if withStats {
			var err error
			if t.Stats, err = summarizeTensor(ctx, c.Tensor); err != nil {
				return nil, err
			}
		}
		report.Tensors = append(report.Tensors, t)
	}
	for _, s := range file.Skipped {
		report.Skipped = append(report.Skipped, dataSkipped(s))
	}
	return report, nil
}

func summarizeTensor(ctx context.Context, t tensor.Tensor) (*dataStats, error) {
	total := t.Len()
	flat := tensor.Must(t.Reshape(total))
	block := make([]float64, min(total, 4096))
	stats, low, high, share := new(dataStats), math.Inf(1), math.Inf(-1), 0.0
	for start := 0; start < total; start += len(block) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		values := block[:min(len(block), total-start)]
		if err := tensor.Copy(tensor.Vector(values), flat.Slice(start, start+len(values))); err != nil {
			return nil, err
		}
		for _, v := range values {
			switch {
			case math.IsNaN(v):
				stats.NaN++
			case math.IsInf(v, 0):
				stats.Inf++
			default:
				// Scaled by a power of two, the sum cannot overflow and loses nothing.
				low, high, share = min(low, v), max(high, v), share+v*0x1p-48
			}
		}
	}
	if finite := total - stats.NaN - stats.Inf; finite > 0 {
		stats.Min, stats.Mean, stats.Max = &low, new(min(max(share/float64(finite)*0x1p48, low), high)), &high
	}
	return stats, nil
}

func (r *dataReport) write(w io.Writer, format outputFormat) error {
	if format == formatJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	render, escape := (*table.Table).Text, table.Plain
	if format == formatMarkdown {
		render, escape = (*table.Table).Markdown, table.EscapeMarkdown
	}
	sections := []string{fmt.Sprintf("%s (%s)\n", escape(r.File), r.Format)}
	if len(r.Tensors) == 0 {
		sections = append(sections, "no tensors\n")
	}
	for _, t := range r.tables() {
		if len(t.Rows) > 0 {
			sections = append(sections, render(t))
		}
	}
	_, err := io.WriteString(w, strings.Join(sections, "\n"))
	return err
}

func (r *dataReport) tables() []*table.Table {
	number := func(v *float64) string {
		if v == nil {
			return "-"
		}
		return strconv.FormatFloat(*v, 'g', 6, 64)
	}
	tensors := &table.Table{Header: []string{"tensor", "type", "shape", "bytes"}, Right: []int{3, 4, 5, 6, 7, 8}}
	if len(r.Tensors) > 0 && r.Tensors[0].Stats != nil {
		tensors.Header = append(tensors.Header, "min", "mean", "max", "NaN", "Inf")
	}
	for _, t := range r.Tensors {
		row := []string{t.Name, t.DType, fmt.Sprint(t.Shape), strconv.Itoa(t.Bytes)}
		if s := t.Stats; s != nil {
			row = append(row, number(s.Min), number(s.Mean), number(s.Max), strconv.Itoa(s.NaN), strconv.Itoa(s.Inf))
		}
		tensors.Add(row...)
	}
	skipped := &table.Table{Header: []string{"not a tensor", "because"}}
	for _, s := range r.Skipped {
		skipped.Add(s.Name, s.Reason)
	}
	metadata := &table.Table{Header: []string{"metadata", "value"}}
	for _, key := range slices.Sorted(maps.Keys(r.Metadata)) {
		metadata.Add(key, r.Metadata[key])
	}
	notes := &table.Table{Header: []string{"notes"}}
	for _, note := range r.Notes {
		notes.Add(note)
	}
	return []*table.Table{tensors, skipped, metadata, notes}
}
