package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/table"
)

func newCkptVerifyCommand() *cobra.Command {
	return asCkptCommand(&cobra.Command{
		Use:   "verify DIR [ID...]",
		Short: "Check every byte of the checkpoints",
		Long: "Check every byte of the checkpoints, or of those given, against their checksums.\n" +
			"If any is damaged, or there are none, the exit code is 2.",
		Example: "  tensorbench ckpt verify runs/mnist\n  tensorbench ckpt verify runs/mnist 7",
	}, func(cmd *cobra.Command, q ckptQuery) (_ ckptReport, err error) {
		v := ckptVerdict{Schema: 1, Sound: []int64{}}
		v.Problems, err = q.each(cmd, func(id int64) error {
			err := q.store.Verify(cmd.Context(), id)
			if err == nil {
				v.Sound = append(v.Sound, id)
			}
			return err
		})
		if err == nil && len(v.Sound)+len(v.Problems) == 0 {
			err = fmt.Errorf("no checkpoints in %s", q.dir)
		}
		return v, err
	})
}

type ckptVerdict struct {
	Schema   int           `json:"schema"`
	Sound    []int64       `json:"sound"`
	Problems []ckptProblem `json:"problems"`
}

func (v ckptVerdict) failed() bool { return len(v.Problems) > 0 }

func (v ckptVerdict) view() (table.Table, []string) {
	bad := map[int64]bool{}
	for _, p := range v.Problems {
		bad[p.ID] = true
	}
	summary := fmt.Sprintf("%d sound, %d failed", len(v.Sound), len(bad))
	return table.Table{}, append(ckptProblemLines(v.Problems), summary)
}
