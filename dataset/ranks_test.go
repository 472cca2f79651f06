package dataset_test

import (
	"context"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tensorbench/tensorbench/dataset"
)

// takeBatches adds the augmented samples of up to so many batches of one epoch to seen.
func takeBatches(t interface {
	Fatalf(string, ...any)
	Context() context.Context
}, loader *dataset.Loader, batches int, seen map[int][]float64) {
	for batch, err := range loader.Batches(t.Context()) {
		for i, index := range must(batch, err).Indices {
			if seen[index] != nil {
				t.Fatalf("sample %d came twice", index)
			}
			seen[index] = floats(batch.Field("x").Index(i))
		}
		if batches--; batches == 0 {
			return
		}
	}
}

func TestAnEpochIsTheSameThroughAnyChangesOfTheWorld(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, size := rapid.IntRange(1, 90).Draw(t, "samples"), rapid.IntRange(1, 4).Draw(t, "batch size")
		ds := numbered(n, 6, 8)
		sampler := []dataset.Sampler{
			dataset.Shuffled(), dataset.BlockShuffled([]int{n / 3, 0, n / 3, n - n/3*2}, 2), dataset.Bucketed(make([]int, n), size),
		}[rapid.IntRange(0, 2).Draw(t, "sampler")]
		newLoader := func(s dataset.Sampler) *dataset.Loader {
			return must(dataset.NewLoader(ds, augmented(dataset.Order(s), dataset.BatchSize(size), dataset.Workers(0))...))
		}
		want, got := map[int][]float64{}, map[int][]float64{}
		state := newLoader(sampler).State()
		takeBatches(t, newLoader(sampler), -1, want)
		for state.Epoch() == 0 {
			world, batches, saved := rapid.IntRange(1, 5).Draw(t, "world"), rapid.IntRange(1, 6).Draw(t, "batches"), must(state.MarshalText())
			for rank := world - 1; rank >= 0; rank-- {
				loader := newLoader(dataset.Sharded(sampler, rank, world, dataset.KeepRemainder))
				if err := state.UnmarshalText(saved); err != nil || loader.Restore(state) != nil {
					t.Fatalf("%s: %v, %v", saved, err, loader.Restore(state))
				}
				takeBatches(t, loader, batches, got)
				state = loader.State()
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || len(got) != n {
			t.Fatal(diff)
		}
	})
}

func TestRanksShareNoDrawsEvenForARepeatedSample(t *testing.T) {
	var samples [][]float64
	for rank := range 4 {
		seen := map[int][]float64{}
		takeBatches(t, must(dataset.NewLoader(numbered(1, 6, 8), augmented(dataset.Order(dataset.Sharded(dataset.Shuffled(), rank, 4, dataset.PadRemainder)))...)), -1, seen)
		if slices.ContainsFunc(samples, func(other []float64) bool { return slices.Equal(other, seen[0]) }) {
			t.Errorf("rank %d has the draws of another", rank)
		}
		samples = slices.AppendSeq(samples, maps.Values(seen))
	}
}

// The values for version 1 are those that its release gave.
func TestFrozenStatesOfRanks(t *testing.T) {
	for name, want := range map[string][][]float64{
		"v1-sharded": {{11, 9, 10, 15, 0, 6, 11, 6, 17, 13, 16, 15, 0, 18, 7, 3}, {6, 87, 97, 36, 7, 57, 100, 55, 57, 16, 51, 40, 5, 69, 65, 28}},
		"v2":         {{10, 15, 0, 6, 11, 6, 17, 13, 16, 15, 0, 18, 7, 3}, {93, 39, 5, 56, 1, 60, 59, 24, 49, 39, 0, 68, 65, 30}},
	} {
		var state dataset.State
		if err := state.UnmarshalText(must(os.ReadFile("testdata/loader-state-" + name + ".txt"))); err != nil {
			t.Fatal(err)
		}
		loader := must(dataset.NewLoader(numbered(20, 9), dataset.Order(dataset.Sharded(dataset.Shuffled(), 1, 2, dataset.PadRemainder)), dataset.BatchSize(4), dataset.Apply("x", dataset.RandomCrop(0, 1))))
		if err := loader.Restore(state); err != nil {
			t.Fatal(err)
		}
		batches := append(collect(t, loader), collect(t, loader)...)
		if got := [][]float64{fieldValues(batches, "id"), fieldValues(batches, "x")}; !cmp.Equal(got, want) {
			t.Errorf("%s: got ids and crops %v, want %v", name, got, want)
		}
	}
}

func TestBucketsSparePaddingOnEveryRank(t *testing.T) {
	lengths := make([]int, 20_000)
	for i := range lengths {
		lengths[i] = 1 + 5000/(1+i*7919%500) // a long tail
	}
	for rank := range 3 {
		sampler := dataset.Sharded(dataset.Bucketed(lengths, 16), rank, 3, dataset.DropRemainder)
		used, padded := 0, 0
		for _, batch := range collect(t, must(dataset.NewLoader(numbered(len(lengths)), dataset.Order(sampler), dataset.BatchSize(16)))) {
			longest := 0
			for _, i := range batch.Indices {
				used, longest = used+lengths[i], max(longest, lengths[i])
			}
			padded += longest * batch.Len()
		}
		if share := float64(used) / float64(padded); share < 0.6 {
			t.Errorf("rank %d: real tokens are %.2f of the batches", rank, share)
		}
	}
	wantError(t, errorOf(dataset.NewLoader(numbered(3), dataset.Order(dataset.Bucketed(lengths, 16)))), dataset.ErrInvalid, "20000 lengths")
}
