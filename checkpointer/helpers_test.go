package checkpointer

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/tensor"
)

type tensors = map[string]tensor.Tensor

// must is for calls that the test does not mean to fail.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// wantError checks that err wraps target, unless that is nil, and has each phrase.
func wantError(t *testing.T, err, target error, phrases ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v %q", err, target, phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("error %q lacks %q", err, phrase)
		}
	}
}

func wantIDs(t *testing.T, s *Store, want ...int64) {
	t.Helper()
	if got := must(s.IDs(t.Context())); !slices.Equal(got, want) {
		t.Errorf("the store holds %v, want %v", got, want)
	}
}

func same(a, b tensors) bool { return maps.EqualFunc(a, b, tensor.Tensor.Equal) }

func normal[T Float](seed int64, n int) []T {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	values := make([]T, n)
	for i := range values {
		values[i] = T(rng.NormFloat64())
	}
	return values
}

// model is a pure function of step, so any copy of it can be checked.
func model(step int64, n int) tensors {
	return tensors{"weights": tensor.Vector(normal[float32](step, n)), "bias": tensor.Vector(normal[float64](step, 3)), "step": tensor.Scalar(step)}
}

func openTemp(t *testing.T, opts StoreOptions) *Store {
	s := must(Open(t.TempDir(), opts))
	t.Cleanup(func() { check(s.Close()) })
	return s
}

// eachStore runs test on an empty store of each kind.
func eachStore(t *testing.T, opts StoreOptions, test func(*testing.T, *Store)) {
	t.Run("memory", func(t *testing.T) { test(t, must(InMemory(opts))) })
	t.Run("folder", func(t *testing.T) { test(t, openTemp(t, opts)) })
	opts.Compress = true
	t.Run("compressed", func(t *testing.T) { test(t, openTemp(t, opts)) })
}
