package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/gate"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/view/report"
)

func newWatchCommand() *cobra.Command {
	var opts samplingFlags
	var format report.Format
	cmd := &cobra.Command{
		Use:   "watch [packages]",
		Short: "Measure each saved edit against the one before, and against the start",
		Long: `Watch waits for you to save a file, and then runs a short gate between the working tree
as it was and as it is. It needs no commit. A newer edit cuts a running comparison short.
It runs until you interrupt it, and then exits with 0. With --format json it prints
one line for each edit.`,
		Example: `  tensorbench watch --bench Encode ./codec`,
		Args:    packageArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			progress := newProgress(cmd.ErrOrStderr())
			defer progress.clear()
			options := opts.options(args, progress)
			options.Progress = inPassing(progress.show)
			waiting := func() {
				progress.show(plan.Progress{Step: time.Now().Format(time.TimeOnly) + " waiting for an edit; Ctrl-C ends"})
			}
			out := &turnWriter{w: cmd.OutOrStdout(), format: format}
			err := gate.Watch(cmd.Context(), options, waiting, func(turn gate.Turn) error {
				progress.clear()
				return out.write(turn)
			})
			err = errors.Join(err, out.flush())
			if cmd.Context().Err() != nil {
				return nil
			}
			return err
		},
	}
	addFormatFlag(cmd, &format)
	flags := cmd.Flags()
	flags.Var((*share)(&opts.Precision), "precision", precisionUsage)
	opts.counting.add(cmd)
	flags.BoolVar(&opts.Memory, "memory", false, memoryUsage)
	opts.add(cmd, 3*time.Second)
	return cmd
}

// turnWriter joins both comparisons of an edit in one line of JSON. As text, each is written when it ends.
type turnWriter struct {
	w       io.Writer
	format  report.Format
	pending *report.Edit
}

func (t *turnWriter) write(turn gate.Turn) error {
	if t.format != report.JSON {
		return t.writeText(turn)
	}
	edit := &report.Edit{Schema: 1, Edit: turn.Head, Against: turn.Base, Record: turn.Record}
	if turn.Err != nil {
		edit.Error = turn.Err.Error()
	}
	if t.pending != nil && t.pending.Edit == turn.Head {
		t.pending.SinceStart = edit
		return t.flush()
	}
	err := t.flush()
	if t.pending = edit; err != nil || turn.More {
		return err
	}
	return t.flush()
}

func (t *turnWriter) flush() error {
	edit := t.pending
	if t.pending = nil; edit == nil {
		return nil
	}
	return report.EditLine(t.w, edit)
}

func (t *turnWriter) writeText(turn gate.Turn) error {
	title := fmt.Sprintf("edit %d against edit %d", turn.Head, turn.Base)
	if turn.Base == 0 {
		title = fmt.Sprintf("edit %d against the start", turn.Head)
	}
	if turn.Err != nil {
		_, err := fmt.Fprintf(t.w, "%s: %v\n\n", title, turn.Err)
		return err
	}
	return report.Turn(t.w, title, turn.Record, t.format)
}
