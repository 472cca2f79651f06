package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// CheckpointList is the contents of a store.
type CheckpointList struct {
	Dir         string
	Checkpoints []checkpointer.Info
	Problems    []CheckpointProblem
	// Tensors shows a line for each tensor, instead of one for each checkpoint.
	Tensors bool
}

type checkpointEntry struct {
	ID          int64             `json:"id"`
	Step        int64             `json:"step"`
	Time        time.Time         `json:"time"`
	File        string            `json:"file"`
	Checksum    string            `json:"checksum"`
	Compressed  bool              `json:"compressed"`
	RawBytes    int64             `json:"raw_bytes"`
	StoredBytes int64             `json:"stored_bytes"`
	Ratio       float64           `json:"ratio"`
	Norm        *number           `json:"norm"`
	Metrics     map[string]number `json:"metrics"`
	Metadata    map[string]string `json:"metadata"`
	Tensors     []tensorEntry     `json:"tensors"`
}

type tensorEntry struct {
	Name  string  `json:"name"`
	DType string  `json:"dtype"`
	Shape []int   `json:"shape"`
	Norm  *number `json:"norm"`
}

// Checkpoints writes the list.
func Checkpoints(w io.Writer, list CheckpointList, format Format) error {
	entries := []checkpointEntry{}
	for _, info := range list.Checkpoints {
		entries = append(entries, newCheckpointEntry(info))
	}
	if format == JSON {
		return writeJSON(w, struct {
			Schema      int                 `json:"schema"`
			Checkpoints []checkpointEntry   `json:"checkpoints"`
			Problems    []CheckpointProblem `json:"problems"`
		}{schema, entries, append([]CheckpointProblem{}, list.Problems...)})
	}
	p := &page{format: format}
	switch {
	case len(entries)+len(list.Problems) == 0:
		p.paragraph("no checkpoints in " + list.Dir)
	case len(entries) > 0 && list.Tensors:
		p.tensors(entries)
	case len(entries) > 0:
		p.table("", checkpointTable(entries))
	}
	p.list(problemItems(list.Problems))
	return p.writeTo(w)
}

func newCheckpointEntry(info checkpointer.Info) checkpointEntry {
	norm := func(value float64) *number {
		if !info.Flushed {
			return nil
		}
		return new(number(value))
	}
	e := checkpointEntry{
		ID: info.ID, Step: info.Step, Time: info.Time, File: info.File, Checksum: info.Checksum,
		Compressed: info.Compressed, RawBytes: info.RawBytes, StoredBytes: info.StoredBytes, Ratio: info.Ratio(),
		Norm: norm(info.Norm), Metrics: map[string]number{}, Metadata: info.Metadata, Tensors: []tensorEntry{},
	}
	for name, value := range info.Metrics {
		e.Metrics[name] = number(value)
	}
	for _, l := range info.Layers {
		e.Tensors = append(e.Tensors, tensorEntry{l.Name, l.DType.String(), l.Shape, norm(l.Norm)})
	}
	return e
}

func checkpointTable(entries []checkpointEntry) *table.Table {
	t := &table.Table{
		Header: []string{"id", "step", "time (UTC)", "tensors", "size", "ratio", "norm", "checksum", "metrics"},
		Right:  []int{0, 1, 3, 4, 5, 6},
	}
	for _, e := range entries {
		ratio := "-"
		if e.Compressed {
			ratio = fmt.Sprintf("%.2f", e.Ratio)
		}
		var metrics []string
		for _, name := range slices.Sorted(maps.Keys(e.Metrics)) {
			metrics = append(metrics, fmt.Sprintf("%s=%v", name, e.Metrics[name]))
		}
		t.Add(fmt.Sprint(e.ID), fmt.Sprint(e.Step), e.Time.UTC().Format(time.DateTime), fmt.Sprint(len(e.Tensors)),
			quantity(float64(e.StoredBytes), "B"), ratio, optionalNumber(e.Norm), e.Checksum, strings.Join(metrics, " "))
	}
	return t
}

func (p *page) tensors(entries []checkpointEntry) {
	t := &table.Table{Header: []string{"id", "tensor", "type", "shape", "norm"}, Right: []int{0, 4}}
	var metadata []item
	for _, e := range entries {
		for _, x := range e.Tensors {
			t.Add(fmt.Sprint(e.ID), x.Name, x.DType, fmt.Sprint(x.Shape), optionalNumber(x.Norm))
		}
		for _, key := range slices.Sorted(maps.Keys(e.Metadata)) {
			metadata = append(metadata, item{title: fmt.Sprintf("metadata of %d: %s=%s", e.ID, key, e.Metadata[key])})
		}
	}
	p.table("", t)
	p.list(metadata)
}
