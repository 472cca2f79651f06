package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/internal/view/report"
)

// ckptQuery is what a subcommand of ckpt is asked about.
type ckptQuery struct {
	dir      string
	store    *checkpointer.Store
	ids      []int64 // those given, or else all
	given    bool
	format   report.Format
	problems []report.CheckpointProblem // any of them makes the exit code 2
}

// asCkptCommand gives cmd the arguments DIR [ID...], and the output formats.
func asCkptCommand(cmd *cobra.Command, run func(*cobra.Command, *ckptQuery) error) *cobra.Command {
	var format report.Format
	addFormatFlag(cmd, &format)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q, err := openCkptQuery(cmd, args)
		if err != nil {
			return err
		}
		defer q.store.Close()
		q.format = format
		if err = run(cmd, &q); err == nil && len(q.problems) > 0 {
			return exitCode(exitError)
		}
		return err
	}
	return cmd
}

func openCkptQuery(cmd *cobra.Command, args []string) (q ckptQuery, err error) {
	if len(args) == 0 || args[0] == "" {
		return q, fmt.Errorf("the store's folder is missing; usage: %s", cmd.UseLine())
	}
	q.dir, q.given = args[0], len(args) > 1
	for _, arg := range args[1:] {
		id, err := strconv.ParseUint(arg, 10, 63)
		if err != nil {
			return q, fmt.Errorf("%q is not a checkpoint ID; ckpt ls shows them", arg)
		}
		q.ids = append(q.ids, int64(id))
	}
	if info, err := os.Stat(q.dir); errors.Is(err, fs.ErrNotExist) {
		return q, fmt.Errorf("the folder %s does not exist", q.dir)
	} else if err == nil && !info.IsDir() {
		return q, fmt.Errorf("%s is a file; give the store's folder, such as %s", q.dir, filepath.Dir(q.dir))
	}
	if q.store, err = checkpointer.Open(q.dir, checkpointer.StoreOptions{ReadOnly: true}); err == nil && !q.given {
		q.ids, err = q.store.IDs(cmd.Context())
	}
	return q, err
}

// collect returns what read gives for each sound checkpoint, and adds what is wrong with the others to q.
func collect[T any](ctx context.Context, q *ckptQuery, read func(context.Context, int64) (T, error)) (sound []T, _ error) {
	for _, id := range q.ids {
		value, err := read(ctx, id)
		switch missing := errors.Is(err, checkpointer.ErrNotFound); {
		case missing && q.given, ctx.Err() != nil:
			return nil, errors.Join(err, ctx.Err())
		case err == nil:
			sound = append(sound, value)
		case !missing: // if missing, a writer has just pruned it
			q.problems = append(q.problems, report.CheckpointProblems(id, err)...)
		}
	}
	return sound, nil
}
