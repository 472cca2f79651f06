//go:build !linux

package worker

import (
	"errors"
	"time"
)

// Only Linux has turns. Elsewhere the gate runs one side after the other.

type baton struct{}

func takeBaton(Release, bool) (*baton, error) { return nil, errors.ErrUnsupported }
func (*baton) pass()                          {}
func (*baton) finish()                        {}

type usage struct{ wall time.Duration }

func beginUsage() usage { return usage{time.Since(epoch)} }
func endUsage() usage   { return beginUsage() }

func (u usage) since(began usage, timed time.Duration) Turn {
	return Turn{Timed: timed, Wall: u.wall - began.wall}
}
