// Train fits a small classifier, and can be killed at any moment: run again, it
// resumes and ends with the same weights as an unbroken run.
//
//	go run ./examples/train --checkpoints DIR --steps N [--data FOLDER]
//
// FOLDER holds the four IDX files of Fashion-MNIST or MNIST. Without it the data
// is synthetic.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/tensorbench/tensorbench/checkpointer"
)

type config struct {
	checkpoints, data string
	steps             int64
}

func main() {
	var c config
	flag.StringVar(&c.checkpoints, "checkpoints", "", "`folder` to save in and resume from (required)")
	flag.Int64Var(&c.steps, "steps", 200, "optimiser steps in all, earlier runs included")
	flag.StringVar(&c.data, "data", "", "`folder` of Fashion-MNIST's IDX files (default: synthetic data)")
	flag.Parse()
	if c.checkpoints == "" || c.steps < 0 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "usage: train --checkpoints DIR --steps N [--data FOLDER]")
		os.Exit(2)
	}
	if err := run(context.Background(), c, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, c config, out io.Writer) (err error) {
	data, err := loadData(ctx, c.data)
	if err != nil {
		return err
	}
	store, err := checkpointer.Open(c.checkpoints, checkpointer.StoreOptions{Keep: 3})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	t, err := newTrainer(data, store, out)
	if err != nil {
		return err
	}
	if err := t.resume(ctx); err != nil {
		return err
	}
	if t.step > c.steps {
		return fmt.Errorf("%s is already at step %d: raise --steps, or use another folder", c.checkpoints, t.step)
	}
	if err := t.train(ctx, c.steps); err != nil {
		return err
	}
	fmt.Fprintf(out, "peak live heap %.1f MiB\n", float64(t.memory.Stats().Peak)/(1<<20))
	accuracy, err := t.accuracy(ctx, data.test)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "test accuracy %.2f%%\nweights %x\n", 100*accuracy, t.net.hash())
	return nil
}
