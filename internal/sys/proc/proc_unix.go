//go:build unix

package proc

import (
	"os"
	"syscall"
)

// Attributes start a process in a group of its own. On Linux it dies with the thread that started it.
func Attributes() *syscall.SysProcAttr { return dieWithParent(OwnGroup()) }

// OwnGroup starts a process in a group of its own, in which it outlives this one.
func OwnGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Kill ends a process and its group.
func Kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

// DumpStacks makes a Go program print its goroutines and exit.
func DumpStacks(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGQUIT) }
