//go:build !unix

package proc

import (
	"os"
	"syscall"
)

// Attributes are the default ones, as there are no process groups here.
func Attributes() *syscall.SysProcAttr { return nil }

// OwnGroup is the default too.
func OwnGroup() *syscall.SysProcAttr { return nil }

// Kill ends a process.
func Kill(p *os.Process) { _ = p.Kill() }

// DumpStacks only ends the process, as there is no signal to ask for its stacks.
func DumpStacks(p *os.Process) { Kill(p) }
