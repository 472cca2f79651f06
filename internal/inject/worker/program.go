package worker

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// ProfileProgram profiles a program that a benchmark has started, into a file beside path that has its process ID.
// It returns what writes the profile at the program's exit. A server does not exit, so the file stopFile asks for that too.
func ProfileProgram(kind, path, stopFile string) (finish func()) {
	if kind == "" {
		return func() {}
	}
	stop := startProfile(kind, fmt.Sprint(path, ".", os.Getpid(), ProgramSuffix))
	finish = sync.OnceFunc(func() { _ = stop() }) // the gate misses the file
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			if _, err := os.Stat(stopFile); err == nil {
				finish()
				_ = os.Remove(stopFile)
				return
			}
		}
	}()
	return finish
}

// ProgramSuffix ends the name of such a file.
const ProgramSuffix = ".program"
