package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/internal/table"
)

func newCkptListCommand() *cobra.Command {
	return asCkptCommand(&cobra.Command{
		Use:   "ls DIR [ID...]",
		Short: "List the checkpoints, or the tensors of some",
		Long: "List the checkpoints, oldest first. With IDs, list their tensors.\n" +
			"Only headers are read. If one is damaged, the exit code is 2.",
		Example: "  tensorbench ckpt ls runs/mnist\n  tensorbench ckpt ls runs/mnist 7 --format json",
	}, func(cmd *cobra.Command, q ckptQuery) (_ ckptReport, err error) {
		list := ckptList{Schema: 1, Checkpoints: []ckptEntry{}, query: q}
		list.Problems, err = q.each(cmd, func(id int64) error {
			info, err := q.store.Info(cmd.Context(), id)
			if err == nil {
				list.Checkpoints = append(list.Checkpoints, newCkptEntry(info))
			}
			return err
		})
		return list, err
	})
}

type ckptList struct {
	Schema      int           `json:"schema"`
	Checkpoints []ckptEntry   `json:"checkpoints"`
	Problems    []ckptProblem `json:"problems"`

	query ckptQuery
}

type ckptEntry struct {
	ID          int64                 `json:"id"`
	Step        int64                 `json:"step"`
	Time        time.Time             `json:"time"`
	File        string                `json:"file"`
	Checksum    string                `json:"checksum"`
	Compressed  bool                  `json:"compressed"`
	RawBytes    int64                 `json:"raw_bytes"`
	StoredBytes int64                 `json:"stored_bytes"`
	Ratio       float64               `json:"ratio"`
	Norm        *ckptNumber           `json:"norm"`
	Metrics     map[string]ckptNumber `json:"metrics"`
	Metadata    map[string]string     `json:"metadata"`
	Tensors     []ckptTensor          `json:"tensors"`
}

type ckptTensor struct {
	Name  string      `json:"name"`
	DType string      `json:"dtype"`
	Shape []int       `json:"shape"`
	Norm  *ckptNumber `json:"norm"`
}

func newCkptEntry(info checkpointer.Info) ckptEntry {
	norm := func(value float64) *ckptNumber {
		if !info.Flushed {
			return nil
		}
		return new(ckptNumber(value))
	}
	e := ckptEntry{
		ID: info.ID, Step: info.Step, Time: info.Time, File: info.File, Checksum: info.Checksum,
		Compressed: info.Compressed, RawBytes: info.RawBytes, StoredBytes: info.StoredBytes, Ratio: info.Ratio(),
		Norm: norm(info.Norm), Metrics: map[string]ckptNumber{}, Metadata: info.Metadata, Tensors: []ckptTensor{},
	}
	for name, value := range info.Metrics {
		e.Metrics[name] = ckptNumber(value)
	}
	for _, l := range info.Layers {
		e.Tensors = append(e.Tensors, ckptTensor{l.Name, l.DType.String(), l.Shape, norm(l.Norm)})
	}
	return e
}

func (l ckptList) failed() bool { return len(l.Problems) > 0 }

func (l ckptList) view() (table.Table, []string) {
	lines := ckptProblemLines(l.Problems)
	if l.query.given {
		return l.tensorView(lines)
	}
	if len(l.query.ids) == 0 {
		lines = append(lines, "no checkpoints in "+l.query.dir)
	}
	t := table.Table{
		Header: []string{"id", "step", "time (UTC)", "tensors", "size", "ratio", "norm", "checksum", "metrics"},
		Right:  []int{0, 1, 3, 4, 5, 6},
	}
	for _, e := range l.Checkpoints {
		ratio := "-"
		if e.Compressed {
			ratio = fmt.Sprintf("%.2f", e.Ratio)
		}
		var metrics []string
		for _, name := range slices.Sorted(maps.Keys(e.Metrics)) {
			metrics = append(metrics, fmt.Sprintf("%s=%v", name, e.Metrics[name]))
		}
		t.Add(fmt.Sprint(e.ID), fmt.Sprint(e.Step), e.Time.UTC().Format(time.DateTime), fmt.Sprint(len(e.Tensors)),
			ckptSize(e.StoredBytes), ratio, ckptNorm(e.Norm), e.Checksum, strings.Join(metrics, " "))
	}
	return t, lines
}

func (l ckptList) tensorView(lines []string) (table.Table, []string) {
	t := table.Table{Header: []string{"id", "tensor", "type", "shape", "norm"}, Right: []int{0, 4}}
	for _, e := range l.Checkpoints {
		for _, x := range e.Tensors {
			t.Add(fmt.Sprint(e.ID), x.Name, x.DType, fmt.Sprint(x.Shape), ckptNorm(x.Norm))
		}
		for _, key := range slices.Sorted(maps.Keys(e.Metadata)) {
			lines = append(lines, fmt.Sprintf("metadata of %d: %s=%s", e.ID, key, e.Metadata[key]))
		}
	}
	return t, lines
}

func ckptNorm(norm *ckptNumber) string {
	if norm == nil {
		return "-"
	}
	return norm.String()
}

func ckptSize(bytes int64) string {
	text, size := fmt.Sprintf("%d B", bytes), float64(bytes)
	for _, unit := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size /= 1024; size >= 1 {
			text = fmt.Sprintf("%.1f %s", size, unit)
		}
	}
	return text
}
