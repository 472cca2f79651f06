//go:build !unix

package runner

import (
	"context"
	"os"
	"os/exec"
	"time"
)

const executableSuffix = ".exe"

func groupCommand(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = time.Second
	return cmd
}

func kill(p *os.Process) { _ = p.Kill() }

// Without signals, a waiting worker only blocks on its input, and a hung one shows no stack.
func pause(*os.Process)        {}
func resume(*os.Process)       {}
func dumpStacks(p *os.Process) { kill(p) }
