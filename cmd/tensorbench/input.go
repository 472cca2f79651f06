package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// readInput parses a file, or standard input for -. It gives up on Ctrl-C,
// although a read from a terminal or a pipe cannot be cancelled.
func readInput[T any](cmd *cobra.Command, path string, parse func(name string, r io.Reader) (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		in := cmd.InOrStdin()
		if path != "-" {
			file, err := os.Open(path)
			if err != nil {
				done <- err
				return
			}
			defer file.Close()
			in = file
		}
		var err error
		value, err = parse(inputName(path), in)
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-cmd.Context().Done():
		return none, cmd.Context().Err()
	}
}

// readWhole is for a file that may be JSON or benchmark text, and so is read twice.
func readWhole(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, record.MaxBytes+1))
	if len(data) > record.MaxBytes {
		err = fmt.Errorf("%s is larger than the limit of %d MiB", name, record.MaxBytes>>20)
	}
	return data, err
}

// readResults reads a verdict's JSON, or else benchmark text. One of the two results is nil.
func readResults(cmd *cobra.Command, path string) (*record.Record, *benchtext.Output, error) {
	name := inputName(path)
	data, err := readInput(cmd, path, readWhole)
	if err != nil {
		return nil, nil, err
	}
	records, err := record.Read(name, bytes.NewReader(data))
	switch {
	case len(records) > 1:
		return nil, nil, fmt.Errorf("%s holds %d verdicts: join shards with tensorbench merge", name, len(records))
	case err == nil:
		return records[0], nil, nil
	case !errors.Is(err, record.ErrNotJSON):
		return nil, nil, err
	}
	out, err := benchtext.Read(name, bytes.NewReader(data))
	if err == nil && len(out.Benchmarks)+len(out.Failures)+len(out.Unreached) == 0 {
		err = fmt.Errorf("%s holds neither the JSON of gate, merge or compare, nor the output of go test -bench", name)
	}
	return nil, out, err
}

// readVerdict is readResults with benchmark text made into a record.
func readVerdict(cmd *cobra.Command, path string) (*record.Record, error) {
	r, text, err := readResults(cmd, path)
	if err == nil && text != nil {
		r = record.OfRun(text)
		r.Run = &record.Run{Machine: record.MachineOf(text.Config, 0)}
	}
	return r, err
}
