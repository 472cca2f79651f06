//go:build !linux

package process

import "context"

// TakesTurns is true only on Linux.
const TakesTurns = false

func (*process) pause()  {}
func (*process) resume() {}

func inSlices(ctx context.Context, sessions [2]*session) error   { return inSequence(ctx, sessions) }
func inLockstep(ctx context.Context, sessions [2]*session) error { return inSequence(ctx, sessions) }
