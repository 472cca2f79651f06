package report

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/analysis/census"
	"github.com/tensorbench/tensorbench/internal/view/table"
	"github.com/tensorbench/tensorbench/tensor"
)

// Data is what data inspect shows: the tensors of a file, the splits of a data set, or both.
type Data struct {
	Schema   int               `json:"schema"`
	File     string            `json:"file"`
	Format   string            `json:"format"`
	Tensors  []dataTensor      `json:"tensors"`
	Skipped  []dataSkipped     `json:"skipped"`
	Notes    []string          `json:"notes"`
	Metadata map[string]string `json:"metadata,omitempty"`
	Splits   []census.Split    `json:"splits,omitempty"`
}

const dataSet = "data set"

// NewData returns a report that has nothing yet.
func NewData(path string) *Data {
	return &Data{Schema: schema, File: path, Format: dataSet, Tensors: []dataTensor{}, Skipped: []dataSkipped{}, Notes: []string{}}
}

// Write writes it as text, Markdown or JSON.
func (r *Data) Write(w io.Writer, format Format) error {
	if format == JSON {
		return writeJSON(w, r)
	}
	p := &page{format: format}
	p.paragraph(fmt.Sprintf("%s (%s)", r.File, r.Format))
	if len(r.Tensors) == 0 && len(r.Splits) == 0 {
		p.paragraph("no tensors")
	}
	for _, t := range r.tables() {
		p.table("", t)
	}
	return p.writeTo(w)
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

// AddFile adds what a file holds. The statistics read every element.
func (r *Data) AddFile(ctx context.Context, file *dataset.File, withStats bool) error {
	r.File, r.Format, r.Metadata, r.Notes = file.Path, file.Format, file.Metadata, append(r.Notes, file.Notes...)
	for _, c := range file.Columns {
		t := dataTensor{Name: c.Name, DType: c.Tensor.DType().String(), Shape: c.Tensor.Shape(), Bytes: len(c.Tensor.Bytes())}
		if withStats {
			var err error
			if t.Stats, err = summarizeTensor(ctx, c.Tensor); err != nil {
				return err
			}
		}
		r.Tensors = append(r.Tensors, t)
	}
	for _, s := range file.Skipped {
		r.Skipped = append(r.Skipped, dataSkipped(s))
	}
	return nil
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

func (r *Data) tables() []*table.Table {
	tables := r.fileTables()
	if len(r.Splits) > 0 && (r.Format == dataSet || r.isMoreThanItsTensors()) {
		tables = splitTables(r.Splits)
		if len(r.Tensors) > 0 {
			tables = slices.Insert(tables, 2, r.fileTables()[0])
		}
	}
	return slices.DeleteFunc(tables, func(t *table.Table) bool { return len(t.Rows) == 0 })
}

// isMoreThanItsTensors reports whether a file, as a data set, has classes or further fields.
func (r *Data) isMoreThanItsTensors() bool {
	fields := r.Splits[0].Fields
	return len(fields) > len(r.Tensors) || slices.ContainsFunc(fields, func(f census.Field) bool { return len(f.Classes) > 0 })
}

func (r *Data) fileTables() []*table.Table {
	tensors := &table.Table{Header: []string{"tensor", "type", "shape", "bytes"}, Right: []int{3, 4, 5, 6, 7, 8}}
	if len(r.Tensors) > 0 && r.Tensors[0].Stats != nil {
		tensors.Header = append(tensors.Header, "min", "mean", "max", "NaN", "Inf")
	}
	for _, t := range r.Tensors {
		row := []string{t.Name, t.DType, fmt.Sprint(t.Shape), strconv.Itoa(t.Bytes)}
		if s := t.Stats; s != nil {
			row = append(row, optionalNumber(s.Min), optionalNumber(s.Mean), optionalNumber(s.Max), strconv.Itoa(s.NaN), strconv.Itoa(s.Inf))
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
