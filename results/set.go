package results

import (
	"errors"
	"fmt"
	"io"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
)

// ErrNoBenchmarks is wrapped by the error for an input without any result or failure.
var ErrNoBenchmarks = errors.New("no benchmark results")

// A Set holds the samples and failures of one saved output.
type Set struct{ out *benchtext.Output }

// Read reads the output of go test -bench: plain, -v or -json, in UTF-8 or
// UTF-16, with or without a CI system's prefixes. The name is used in messages.
func Read(name string, r io.Reader) (*Set, error) {
	out, err := benchtext.Read(name, r)
	if err != nil {
		return nil, err
	}
	if len(out.Benchmarks) == 0 && len(out.Failures) == 0 && len(out.Unreached) == 0 {
		return nil, fmt.Errorf("%s: %w; save the output of go test -bench, and check that its pattern matches a benchmark that does not skip",
			name, ErrNoBenchmarks)
	}
	return &Set{out}, nil
}
