package worker

import (
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"time"
)

// The files beside a WaitProfile.
const (
	MutexSuffix = ".mutex" // the mutex profile
	SleepSuffix = ".json"  // a list of Stay
)

// Stay is for how long goroutines were seen at one stack.
type Stay struct {
	Stack []Frame
	Time  time.Duration
}

// watchWaits also samples all goroutines, since no profile of Go's shows sleeping, or waiting for a file or the network.
func watchWaits(path string) (stop func() error) {
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	ended, sampled := make(chan struct{}), make(chan []Stay)
	go func() { sampled <- sampleGoroutines(ended) }()
	return func() error {
		runtime.SetBlockProfileRate(0)
		close(ended)
		stays, err := json.Marshal(<-sampled)
		return errors.Join(err, os.WriteFile(path+SleepSuffix, stays, 0o600), saveProfile("block", path), saveProfile("mutex", path+MutexSuffix))
	}
}

func sampleGoroutines(ended <-chan struct{}) (stays []Stay) {
	// Not a round number, which could keep step with a benchmark's own sleep.
	tick := time.NewTicker(2347 * time.Microsecond)
	defer tick.Stop()
	times, records := map[runtime.StackRecord]time.Duration{}, []runtime.StackRecord(nil)
	for last := time.Now(); ; {
		select {
		case <-ended:
			for record, length := range times {
				stays = append(stays, Stay{framesAt(record.Stack()), length})
			}
			return stays
		case <-tick.C:
		}
		n, complete := runtime.GoroutineProfile(records)
		if !complete {
			records = make([]runtime.StackRecord, 2*n)
			continue
		}
		now := time.Now()
		for _, record := range records[:n] {
			times[record] += now.Sub(last)
		}
		last = now
	}
}
