//go:build !linux || !(amd64 || arm64)

package workers

import (
	"io"
	"os"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

type tracer struct{}

func startTraced(_ []string, _ os.ProcAttr, _ *plan.Watch, _ io.Writer) (*os.Process, *tracer) {
	return nil, nil
}

func (*tracer) follow() exitStatus { return exitStatus{} }
