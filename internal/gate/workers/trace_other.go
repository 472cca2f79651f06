//go:build !linux || !(amd64 || arm64)

package workers

import (
	"errors"
	"io"
	"os"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/gate/workers/counter"
)

type tracer struct{}

func startProbe(_ []string, _ os.ProcAttr, _ *plan.Watch, _ io.Writer) (*os.Process, *tracer) {
	return nil, nil
}

func startCounted(_ []string, _ os.ProcAttr, _ *counter.Perf) (*os.Process, *tracer, error) {
	return nil, nil, errors.ErrUnsupported
}

func (*tracer) follow() exitStatus { return exitStatus{} }
