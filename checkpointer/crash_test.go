package checkpointer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/tensorbench/tensorbench/internal/sys/vfs/vfstest"
)

var crashDir = filepath.FromSlash("/runs/one")

const crashValues = 300 // a few sectors

// history is what a writer was told.
type history struct {
	acknowledged []Info
	failures     int
}

// write saves in both ways through two openings of the store, and carries on
// after any failure, which must be the injected one.
func (h *history) write(t *testing.T, fsys *vfstest.FS, opts StoreOptions, injected error) {
	failed := func(err error) bool {
		if err != nil {
			wantError(t, err, injected)
			h.failures++
		}
		return err != nil
	}
	for round := range int64(2) {
		s, err := open(fsys, crashDir, opts)
		if failed(err) {
			continue
		}
		for step := 3 * round; step < 3*round+3; step++ {
			if step%2 == 0 {
				_, err = s.Save(t.Context(), model(step, crashValues), Step(step))
			} else if err = s.SaveAsync(t.Context(), model(step, crashValues), Step(step)); err == nil {
				err = s.Wait(t.Context())
			}
			if !failed(err) {
				h.acknowledged = append(h.acknowledged, Info{ID: s.nextID - 1, Step: step})
			}
		}
		failed(s.Close())
	}
}

// audit checks what a loss of power left: each file is whole, nothing that was
// acknowledged is gone unless Keep newer ones replace it, and saving works.
func (h *history) audit(fsys *vfstest.FS, opts StoreOptions) error {
	ctx := context.Background()
	s, err := open(fsys, crashDir, opts)
	if err != nil {
		return err
	}
	steps := map[int64]int64{}
	ids := must(s.IDs(ctx))
	for _, id := range ids {
		c, err := s.Get(ctx, id)
		if err != nil {
			return err
		}
		if steps[id] = c.Step; !same(c.Tensors, model(c.Step, crashValues)) {
			return fmt.Errorf("checkpoint %d has wrong values", id)
		}
	}
	for _, info := range h.acknowledged {
		at, found := slices.BinarySearch(ids, info.ID)
		if found && steps[info.ID] != info.Step || !found && len(ids)-at < opts.Keep {
			return fmt.Errorf("checkpoint %d is lost; the steps by ID are %v", info.ID, steps)
		}
	}
	_, err = s.Save(ctx, model(0, 1))
	return errors.Join(err, s.Close())
}

// runWithFault fails the calls that fail picks, by number and kind. After call
// number auditFrom, it also cuts the power in several ways.
func runWithFault(t *testing.T, opts StoreOptions, injected error, auditFrom int, fail func(call int, op string) bool) (calls int, h history) {
	fsys := vfstest.New()
	var mu sync.Mutex
	cutPower := func(where string) {
		for _, rng := range []*rand.Rand{nil, rand.New(rand.NewPCG(uint64(calls), 1)), rand.New(rand.NewPCG(uint64(calls), uint64(auditFrom)))} {
			if err := h.audit(fsys.Crash(rng), StoreOptions{Keep: opts.Keep}); err != nil {
				t.Errorf("fault at %d, power lost at call %d (%s): %v", auditFrom, calls, where, err)
			}
		}
	}
	fsys.Before = func(op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		calls++
		// After a fault, look at its clean-up and around each later commit.
		if calls > auditFrom && !t.Failed() && (injected == nil || calls < auditFrom+4 || op == "syncdir" || op == "create") {
			cutPower(op + " " + path)
		}
		if fail(calls, op) {
			return injected
		}
		return nil
	}
	h.write(t, fsys, opts, injected)
	cutPower("the end")
	return calls, h
}

func TestPowerLossAtEveryCall(t *testing.T) {
	for _, opts := range []StoreOptions{{Keep: 1}, {Keep: 2, Compress: true}} {
		if _, h := runWithFault(t, opts, nil, 0, func(int, string) bool { return false }); len(h.acknowledged) != 6 {
			t.Errorf("%d of 6 saves were acknowledged", len(h.acknowledged))
		}
	}
}

func TestEveryCallFailsInTurn(t *testing.T) {
	opts := StoreOptions{Keep: 1}
	total, _ := runWithFault(t, opts, nil, 1<<30, func(int, string) bool { return false })
	for n := 1; n <= total && !t.Failed(); n++ {
		var failedOp string
		_, h := runWithFault(t, opts, syscall.EIO, n, func(call int, op string) bool {
			if call == n {
				failedOp = op
			}
			return call == n
		})
		// Pruning, which a later save makes good, uses none of these.
		if slices.Contains([]string{"mkdir", "lock", "create", "write", "sync", "rename", "syncdir"}, failedOp) && h.failures != 1 {
			t.Errorf("call %d, a %s, failed, and %d errors were returned", n, failedOp, h.failures)
		}
		if len(h.acknowledged) < 3 {
			t.Errorf("after call %d failed once, only %d saves worked", n, len(h.acknowledged))
		}

		runWithFault(t, opts, syscall.ENOSPC, n, func(call int, op string) bool {
			return call >= n && (op == "write" || op == "create" || op == "sync" || op == "mkdir")
		})
		runWithFault(t, opts, syscall.EIO, n, func(call int, _ string) bool { return call >= n })
	}
}

// failing returns a store in which calls of one kind fail while *op names it.
func failing(opts StoreOptions) (s *Store, op *string) {
	fsys, op := vfstest.New(), new(string)
	fsys.Before = func(called, _ string) error {
		if called == *op {
			return syscall.ENOSPC
		}
		return nil
	}
	return must(open(fsys, crashDir, opts)), op
}

func TestAFailedFlushKeepsWhatWasPending(t *testing.T) {
	s, op := failing(StoreOptions{})
	a := must(NewAccumulator[float32](AccumulatorOptions{Mode: Mean, ClipNorm: 1, Store: s}))
	unbroken := must(NewAccumulator[float32](AccumulatorOptions{Mode: Mean, ClipNorm: 1}))
	for i, kind := range []string{"create", "write", "sync", "close", "rename", "syncdir"} {
		grad := normal[float32](int64(i), 100)
		check(errors.Join(a.Add("w", grad), unbroken.Add("w", grad)))
		*op = kind
		_, err := a.Flush(t.Context())
		wantError(t, err, syscall.ENOSPC, "saving checkpoint 0")
		if left := must(s.fs.List(crashDir)); len(left) != 1 || left[0] != rulesName {
			t.Errorf("a failed %s left %v", kind, left)
		}
	}
	*op = ""
	if got, want := must(a.Flush(t.Context())), must(unbroken.Flush(t.Context())); !same(got.Tensors, want.Tensors) || got.Step != want.Step {
		t.Errorf("got %+v, want %+v", got.Info, want.Info)
	}
}

func TestAFailedPruningIsRetriedAndReportedByClose(t *testing.T) {
	s, op := failing(StoreOptions{Keep: 1})
	for _, *op = range []string{"", "remove", "", "remove"} {
		must(s.Save(t.Context(), model(0, 1)))
	}
	wantIDs(t, s, 2, 3)
	wantError(t, s.Close(), syscall.ENOSPC, "deleting old checkpoints")
}

func TestAReadErrorIsNotTakenForDamage(t *testing.T) {
	s, op := failing(StoreOptions{})
	must(s.Save(t.Context(), model(0, 1)))
	for _, *op = range []string{"list", "open", "read"} {
		if _, skipped, err := s.LatestGood(t.Context()); !errors.Is(err, syscall.ENOSPC) || errors.Is(err, ErrCorrupt) || skipped != nil {
			t.Errorf("%s: skipped %v; error %v", *op, skipped, err)
		}
	}
}

func TestAnAsynchronousErrorIsReturnedOnce(t *testing.T) {
	ctx := t.Context()
	for _, next := range []func(*Store) error{
		func(s *Store) error { return s.Wait(ctx) },
		func(s *Store) error { return s.SaveAsync(ctx, model(0, 1)) },
		func(s *Store) error { _, err := s.Save(ctx, model(0, 1)); return err },
		(*Store).Close,
	} {
		s, op := failing(StoreOptions{})
		*op = "sync"
		check(s.SaveAsync(ctx, model(0, 1)))
		wantError(t, next(s), syscall.ENOSPC, "asynchronous", "checkpoint 0")
		check(s.Close())
	}
}

func TestTrainingGoesOnDuringAnAsynchronousSave(t *testing.T) {
	fsys, release := vfstest.New(), make(chan struct{})
	s := must(open(fsys, crashDir, StoreOptions{}))
	fsys.Before = func(op, _ string) error {
		if op == "create" {
			<-release
		}
		return nil
	}
	ctx, cancel := context.WithCancel(t.Context())
	const n = 2_200_000 // copied in several pieces
	weights, metadata := model(1, n), map[string]string{"at": "1"}
	want := tensors{}
	for name, x := range weights {
		want[name] = x.Clone()
	}
	check(s.SaveAsync(ctx, weights, Metadata(metadata)))
	clear(weights["weights"].Bytes())
	clear(weights)
	clear(metadata)
	cancel()
	wantError(t, s.Wait(ctx), context.Canceled)
	wantIDs(t, s)
	close(release)
	check(s.Wait(t.Context()))
	if c := must(s.Latest(t.Context())); !same(c.Tensors, want) || c.Metadata["at"] != "1" {
		t.Error("the checkpoint is not the state at the call")
	}
}
