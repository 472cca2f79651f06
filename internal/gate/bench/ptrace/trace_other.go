//go:build !linux || !(amd64 || arm64)

package ptrace

import (
	"errors"
	"os"

	"github.com/tensorbench/tensorbench/internal/gate/bench/counter"
	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

type Tracer struct{}

func StartProbe(_ []string, _ os.ProcAttr, _ *plan.Watch, _ func(kind, text string)) (*os.Process, *Tracer) {
	return nil, nil
}

func StartCounted(_ []string, _ os.ProcAttr, _ *counter.Perf) (*os.Process, *Tracer, error) {
	return nil, nil, errors.ErrUnsupported
}

func (*Tracer) Follow() Exit { return Exit{} }
