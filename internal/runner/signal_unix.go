//go:build unix

package runner

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const executableSuffix = ""

// groupCommand gives the command a process group, so that its children end with it.
func groupCommand(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { kill(cmd.Process); return nil }
	cmd.WaitDelay = time.Second
	return cmd
}

func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

// pause keeps a waiting worker's goroutines from disturbing the other side.
func pause(p *os.Process)  { _ = syscall.Kill(-p.Pid, syscall.SIGSTOP) }
func resume(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGCONT) }

// dumpStacks makes a Go program print its goroutines and exit.
func dumpStacks(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGQUIT) }
