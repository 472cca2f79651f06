package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/internal/table"
)

func newCkptDiffCommand() *cobra.Command {
	return asCkptCommand(&cobra.Command{
		Use:   "diff DIR [FROM TO]",
		Short: "Show the L2 distance between two checkpoints",
		Long: "Show the L2 distance in each layer between two checkpoints, by default the newest two.\n" +
			"A layer on one side only counts with its own norm.",
		Example: "  tensorbench ckpt diff runs/mnist\n  tensorbench ckpt diff runs/mnist 3 7",
	}, func(cmd *cobra.Command, q ckptQuery) (ckptReport, error) {
		switch {
		case q.given && len(q.ids) != 2:
			return nil, errors.New("give two checkpoint IDs, or none for the newest two")
		case len(q.ids) < 2:
			return nil, fmt.Errorf("a diff needs two checkpoints, and %s holds %d", q.dir, len(q.ids))
		}
		from, to := q.ids[len(q.ids)-2], q.ids[len(q.ids)-1]
		diff, err := q.store.Diff(cmd.Context(), from, to)
		report := ckptDiff{Schema: 1, From: from, To: to, Distance: ckptNumber(diff.Distance), Layers: []ckptLayerDiff{}}
		for _, l := range diff.Layers {
			report.Layers = append(report.Layers, ckptLayerDiff{l.Name, l.Change, ckptNumber(l.Distance)})
		}
		return report, err
	})
}

type ckptDiff struct {
	Schema   int             `json:"schema"`
	From     int64           `json:"from"`
	To       int64           `json:"to"`
	Distance ckptNumber      `json:"distance"`
	Layers   []ckptLayerDiff `json:"layers"`
}

type ckptLayerDiff struct {
	Name     string              `json:"name"`
	Change   checkpointer.Change `json:"change"`
	Distance ckptNumber          `json:"distance"`
}

func (ckptDiff) failed() bool { return false }

func (d ckptDiff) view() (table.Table, []string) {
	t := table.Table{Header: []string{"layer", "change", "distance"}, Right: []int{2}}
	for _, l := range d.Layers {
		t.Add(l.Name, string(l.Change), l.Distance.String())
	}
	return t, []string{fmt.Sprintf("distance from %d to %d: %v", d.From, d.To, d.Distance)}
}
