package profiler_test

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tensorbench/tensorbench/profiler"
)

// mapper holds anonymous mappings until its test ends.
type mapper struct{ blocks [][]byte }

func newMapper(t *testing.T) *mapper {
	m := &mapper{make([][]byte, 0, 1<<16)}
	t.Cleanup(m.release)
	return m
}

func (m *mapper) hold(size int, touch bool) {
	block := must(syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE))
	for i := 0; touch && i < size; i += 4096 {
		block[i] = 1
	}
	m.blocks = append(m.blocks, block)
}

func (m *mapper) release() {
	for _, block := range m.blocks {
		_ = syscall.Munmap(block)
	}
	m.blocks = m.blocks[:0]
}

var nativeGarbage []byte

func TestNativeLeaks(t *testing.T) {
	for name, c := range map[string]struct {
		op   func(*mapper)
		want float64
	}{
		"touched":        {func(m *mapper) { m.hold(16*kib, true) }, 16 * kib},
		"never touched":  {func(m *mapper) { m.hold(64*kib, false) }, 64 * kib},
		"given back":     {func(m *mapper) { m.hold(16*kib, true); m.release() }, 0},
		"a bounded pool": {func(m *mapper) { m.hold(64*kib, true); m.trim(32) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMapper(t)
			r := must(profiler.Leaks(t.Context(), func() error { c.op(m); nativeGarbage = make([]byte, 256*kib); return nil }))
			if math.Abs(r.Native.PerOp-c.want) > c.want/4 || c.want > 0 && (!r.Leaked() || !strings.Contains(r.String(), "native memory")) {
				t.Errorf("got %v", r)
			}
			if len(r.Native.Sites) > 0 && !strings.Contains(r.Native.Sites[0].String(), "(*mapper).hold") {
				t.Errorf("it blames %v", r.Native.Sites[0])
			}
		})
	}
}

func (m *mapper) trim(most int) {
	if last := len(m.blocks) - 1; last >= most {
		_ = syscall.Munmap(m.blocks[last])
		m.blocks = m.blocks[:last]
	}
}

func TestNativeIsNeitherGoNorAMappedFile(t *testing.T) {
	m, path := newMapper(t), filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, make([]byte, 32*mib), 0o600); err != nil {
		t.Fatal(err)
	}
	file := must(os.Open(path))
	defer file.Close()
	got, err := profiler.Measure(t.Context(), func(context.Context) error {
		data := must(syscall.Mmap(int(file.Fd()), 0, 32*mib, syscall.PROT_READ, syscall.MAP_SHARED))
		m.blocks, nativeGarbage = append(m.blocks, data), append([]byte(nil), data...)
		m.hold(16*mib, true)
		return nil
	}, profiler.NativeLimit(8*mib))
	if !errors.Is(err, profiler.ErrOverBudget) || math.Abs(float64(got.NativePeak-16*mib)) > 2*mib || math.Abs(float64(got.NativeGrowth-16*mib)) > 2*mib {
		t.Errorf("%v\n%v", err, got)
	}
}

// train returns the batch at which the callback stops, or the last.
func train(c *profiler.MemoryCallback, batches int, step func(batch int)) (int, error) {
	c.Logger = slog.New(slog.DiscardHandler)
	c.OnTrainBegin()
	for batch := range batches {
		step(batch)
		if c.OnBatchEnd(batch, nil); c.ShouldStop() != nil {
			return batch, c.ShouldStop()
		}
	}
	c.OnTrainEnd()
	return batches, c.ShouldStop()
}

func TestTheCallbackSeesTheWholeProcess(t *testing.T) {
	m := newMapper(t)
	leak := func(int) { m.hold(mib, true) }
	blind := &profiler.MemoryCallback{Budget: 64 * mib, TrackBatches: true}
	if _, err := train(blind, 200, leak); err != nil || len(blind.Process().History) != 200 || blind.Process().Peak.Native < 190*mib {
		t.Errorf("%v, %+v", err, blind.Process().Peak)
	}
	if report := blind.Report(); blind.Process().Peak.Total < 390*mib && !strings.Contains(report, "leaves out most of the process") {
		t.Error(report)
	}
	held := &profiler.MemoryCallback{ProcessBudget: blind.Process().Current.Total + 100*mib}
	if batch, err := train(held, 400, leak); !errors.Is(err, profiler.ErrOverBudget) {
		t.Errorf("batch %d: %v", batch, err)
	}
	m.release()
	if batch, err := train(&profiler.MemoryCallback{GrowthBatches: 40}, 100, leak); !errors.Is(err, profiler.ErrGrowing) || batch != 49 {
		t.Errorf("batch %d: %v", batch, err)
	}
	steady := func(int) { m.release(); m.hold(mib, true); nativeGarbage = make([]byte, mib) }
	if batch, err := train(&profiler.MemoryCallback{GrowthBatches: 40, TrackBatches: true}, 400, steady); err != nil {
		t.Errorf("batch %d: %v", batch, err)
	}
}

func TestGrowthCountsAsAWhole(t *testing.T) {
	var held [][]byte
	release := make(chan struct{})
	defer close(release)
	for name, c := range map[string]struct {
		epoch func(int)
		want  string
	}{
		"small rises": {func(int) { held = append(held, make([]byte, 16*kib)) }, "the live heap rose"},
		"goroutines": {func(int) {
			for range 4 {
				go func() { <-release }()
			}
		}, "the number of goroutines rose"},
		"one jump": {func(epoch int) { held = append(held, make([]byte, map[bool]int{true: mib, false: 64}[epoch == 5])) }, ""},
	} {
		callback := &profiler.MemoryCallback{GrowthEpochs: 3, Logger: slog.New(slog.DiscardHandler)}
		callback.OnTrainBegin()
		for epoch := range 49 {
			c.epoch(epoch)
			callback.OnEpochEnd(epoch, nil)
		}
		if err := callback.ShouldStop(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestStepsLeft(t *testing.T) {
	c := &profiler.MemoryCallback{Monitor: new(profiler.Monitor), Budget: 10_000}
	_, _ = train(c, 100, func(batch int) { c.Monitor.RecordAllocation(map[bool]int64{true: 5010, false: 10}[batch == 3]) })
	if steps, ok := c.StepsLeft(); steps != 400 || !ok {
		t.Errorf("got %d, %t", steps, ok)
	}
	_, _ = train(c, 100, func(int) {})
	if steps, ok := c.StepsLeft(); ok {
		t.Errorf("without growth, got %d", steps)
	}
}

func TestPeakRSSIsTheProcesssOwn(t *testing.T) {
	if os.Getenv("TENSORBENCH_TEST_CHILD") != "" {
		if m := must(profiler.Measure(t.Context(), func(context.Context) error { return nil })); m.PeakRSS < mib || m.PeakRSS > 150*mib {
			t.Errorf("got %d", m.PeakRSS)
		}
		return
	}
	newMapper(t).hold(200*mib, true)
	if os.Getenv("TENSORBENCH_TEST_EXEC") != "" {
		t.Skip("an emulator has memory of its own")
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(child.Environ(), "TENSORBENCH_TEST_CHILD=1")
	if out, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
