package process

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

// TakesTurns says that the sides of a pair can take turns on this system.
const TakesTurns = true

// inLockstep leaves the turns to the workers. It only stands in for a side that has ended, so that the other never waits for it.
func inLockstep(ctx context.Context, sessions [2]*session) error {
	var pipes [2]*os.File
	for i, s := range sessions {
		path := filepath.Join(s.folder, "baton")
		err := unix.Mkfifo(path, 0o600)
		if err == nil {
			pipes[i], err = os.OpenFile(path, os.O_RDWR, 0)
		}
		if err != nil {
			return &os.PathError{Op: "making a pipe for turns", Path: path, Err: err}
		}
		defer os.Remove(path)
		defer pipes[i].Close()
	}
	var errs [2]error
	var wg sync.WaitGroup
	for i, s := range sessions {
		s.release(worker.Release{Baton: pipes[i].Name(), Partner: pipes[1-i].Name(), First: i == 0})
		wg.Go(func() {
			if errs[i] = s.finish(ctx); s.ended && s.outcome.Crash != nil {
				_, _ = pipes[1-i].Write(make([]byte, worker.BatonSize))
				sessions[1-i].resume()
			}
		})
	}
	wg.Wait()
	return errors.Join(errs[:]...)
}
