//go:build !linux

package footprint

import (
	"context"
	"errors"
	"os/exec"
)

// Run has no figure to give here.
func Run(context.Context, *exec.Cmd, int64) (*Result, error) {
	return nil, errors.New("the memory of another program is read from /proc, which only Linux has")
}
