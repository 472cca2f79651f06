//go:build go1.23

package memprobe

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"time"
)

// ErrBusy means that another measurement holds the process.
var ErrBusy = errors.New("another memory measurement is running")

// longestWait ends the wait of a goroutine that the running measurement is
// itself waiting for, which nothing else can detect.
const longestWait = time.Minute

var turn = make(chan struct{}, 1)

// Lock calls f while no other measurement runs. It waits for one on another
// goroutine, and refuses to run inside one.
func Lock(ctx context.Context, f func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case turn <- struct{}{}:
		return holding(f)
	default:
	}
	if isHolding() {
		return fmt.Errorf("%w: measurements cannot be nested", ErrBusy)
	}
	timeout := time.NewTimer(longestWait)
	defer timeout.Stop()
	select {
	case turn <- struct{}{}:
		return holding(f)
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrBusy, ctx.Err())
	case <-timeout.C:
		return fmt.Errorf("%w: waited %v for it; was this one started from inside it?", ErrBusy, longestWait)
	}
}

//go:noinline
func holding(f func() error) error {
	defer func() { <-turn }()
	return f()
}

// isHolding reports whether this goroutine is inside a call of holding.
func isHolding() bool {
	pcs := make([]uintptr, 1024)
	for _, pc := range pcs[:runtime.Callers(0, pcs)] {
		if fn := runtime.FuncForPC(pc - 1); fn != nil && fn.Entry() == reflect.ValueOf(holding).Pointer() {
			return true
		}
	}
	return false
}
