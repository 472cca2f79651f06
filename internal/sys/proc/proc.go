// Package proc runs other programs so that none outlives this one, and keeps a
// clock that stands still while this one is suspended.
package proc

import (
	"context"
	"os/exec"
	"time"
)

// Command gives the command a process group, so that its children end with it.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = Attributes()
	cmd.Cancel = func() error { Kill(cmd.Process); return nil }
	cmd.WaitDelay = time.Second
	return cmd
}
