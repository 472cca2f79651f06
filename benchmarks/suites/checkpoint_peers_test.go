package suites_test

import (
	"maps"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/tensor"
)

// These benchmarks do the work that peer_checkpointer.py gives to the peers.
const (
	checkpointPeerLayers = 64
	checkpointPeerSize   = checkpointPeerLayers * 4 << 20
)

func checkpointSkipShort(b *testing.B) {
	if testing.Short() {
		b.Skip("needs a checkpoint of 256 MiB")
	}
}

func checkpointRunLarge[Out any](b *testing.B, w checkpointWork[Out], opts ...benchmarks.Option) {
	checkpointSkipShort(b)
	w.layers = checkpointPeerLayers
	benchmarks.Run(b, w, append(opts, benchmarks.Sizes(checkpointPeerSize), benchmarks.Memory())...)
}

func BenchmarkLargeCheckpointSave(b *testing.B) {
	checkpointRunLarge(b, checkpointSave, checkpointSaveCheck)
}

func BenchmarkLargeCheckpointLoad(b *testing.B) {
	checkpointRunLarge(b, checkpointLoad, checkpointLoadCheck)
}

func BenchmarkLargeCheckpointLoadInto(b *testing.B) {
	checkpointRunLarge(b, checkpointLoadInto, checkpointLoadCheck)
}

// BenchmarkLargeCheckpointPause times what a training loop waits for in
// SaveAsync. It has its own loop, because the writing must be off the clock.
func BenchmarkLargeCheckpointPause(b *testing.B) {
	checkpointSkipShort(b)
	w := checkpointSave
	w.layers = checkpointPeerLayers
	in := w.Setup(b, checkpointPeerSize)
	save := func() {
		if err := in.store.SaveAsync(b.Context(), in.models[0]); err != nil {
			b.Fatal(err)
		}
		b.StopTimer()
		if err := in.store.Wait(b.Context()); err != nil {
			b.Fatal(err)
		}
		b.StartTimer()
	}
	save() // the first call also allocates the copy
	b.SetBytes(checkpointPeerSize)
	for b.Loop() {
		save()
	}
	if c, err := in.store.Latest(b.Context()); err != nil || !maps.EqualFunc(c.Tensors, in.models[0], tensor.Tensor.Equal) {
		b.Fatalf("the model does not load as it was saved; error: %v", err)
	}
}

// BenchmarkLargeCheckpointCopy is the yardstick for the pause.
func BenchmarkLargeCheckpointCopy(b *testing.B) {
	checkpointSkipShort(b)
	model := checkpointModel(0, checkpointPeerSize, checkpointPeerLayers)
	clones := checkpointTensors{}
	for name, t := range model {
		clones[name] = t.Clone()
	}
	b.SetBytes(checkpointPeerSize)
	for b.Loop() {
		for name, t := range model {
			copy(clones[name].Bytes(), t.Bytes())
		}
	}
}
