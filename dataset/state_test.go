package dataset_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/dataset"
)

func TestResumeAfterEveryBatch(t *testing.T) {
	ds := numbered(23, 6, 8)
	for _, sampler := range []dataset.Sampler{
		dataset.Shuffled(),
		dataset.Weighted(slices.Repeat([]float64{1}, 23), 30),
		dataset.Sharded(dataset.Shuffled(), 1, 2, dataset.PadRemainder),
	} {
		for _, last := range []dataset.Option{dataset.Prefetch(9), dataset.DropLast()} {
			opts := augmented(dataset.Order(sampler), dataset.BatchSize(5), last)
			loader := must(dataset.NewLoader(ds, append(opts, dataset.Workers(3))...))
			var batches []dataset.Batch
			var saved [][]byte
			for loader.Epoch() < 2 {
				for batch, err := range loader.Batches(t.Context()) {
					batches, saved = append(batches, must(batch, err).Clone()), append(saved, must(json.Marshal(loader.State())))
				}
			}
			for i, text := range saved {
				resumed := must(dataset.NewLoader(ds, append(opts, dataset.Workers(0), dataset.Seed(999))...))
				var state dataset.State
				if err := json.Unmarshal(text, &state); err != nil {
					t.Fatal(err)
				}
				if err := resumed.Restore(state); err != nil {
					t.Fatal(err)
				}
				rest := []dataset.Batch{}
				for resumed.Epoch() < 2 {
					rest = append(rest, collect(t, resumed)...)
				}
				if diff := cmp.Diff(batches[i+1:], rest, sameBatches); diff != "" {
					t.Fatalf("resumed from %s:\n%s", text, diff)
				}
			}
		}
	}
}

// The frozen state must go on giving the same samples with the same draws.
func TestStateOfVersion1(t *testing.T) {
	text := must(os.ReadFile("testdata/loader-state-v1.txt"))
	var state dataset.State
	if err := state.UnmarshalText(text); err != nil {
		t.Fatal(err)
	}
	loader := must(dataset.NewLoader(numbered(10, 9), dataset.Order(dataset.Shuffled()), dataset.BatchSize(4), dataset.Apply("x", dataset.RandomCrop(0, 1))))
	if err := loader.Restore(state); err != nil {
		t.Fatal(err)
	}
	if again := must(loader.State().MarshalText()); !bytes.Equal(again, bytes.TrimSpace(text)) {
		t.Errorf("saved again as %s", again)
	}
	batches := collect(t, loader)
	got := [][]float64{fieldValues(batches, "id"), fieldValues(batches, "x")}
	if want := [][]float64{{2, 3, 6, 8, 9, 0}, {19, 27, 54, 80, 88, 8}}; !cmp.Equal(got, want) {
		t.Errorf("got ids and crops %v, want %v", got, want)
	}
}

func TestStatesThatDoNotFit(t *testing.T) {
	shard := func(n, rank int) *dataset.Loader {
		return must(dataset.NewLoader(numbered(n), dataset.Order(dataset.Sharded(dataset.Shuffled(), rank, 2, dataset.KeepRemainder))))
	}
	state := shard(10, 0).State()
	wantError(t, shard(12, 0).Restore(state), dataset.ErrInvalid, "10", "12")
	wantError(t, must(dataset.NewLoader(numbered(10))).Restore(state), dataset.ErrInvalid, "another sampler")
	wantError(t, shard(10, 0).Restore(dataset.State{}), dataset.ErrInvalid)

	text := state.String()
	for end := range len(text) {
		wantError(t, state.UnmarshalText([]byte(text[:end])), dataset.ErrCorrupt)
	}
	wantError(t, state.UnmarshalText([]byte(strings.Replace(text, "/2", "/3", 1))), dataset.ErrUnsupported, "version 3")
	if err := state.UnmarshalText([]byte(strings.Replace(text, "position=0", "position=6", 1))); err != nil {
		t.Fatal(err)
	}
	wantError(t, shard(10, 0).Restore(state), dataset.ErrCorrupt, "sample 6")
}

func FuzzState(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/loader-state-v1.txt")))
	f.Add(must(os.ReadFile("testdata/loader-state-v2.txt")))
	f.Fuzz(func(t *testing.T, text []byte) {
		var state dataset.State
		if state.UnmarshalText(text) != nil {
			return
		}
		if again := must(state.MarshalText()); !bytes.Equal(again, bytes.TrimSpace(text)) {
			t.Errorf("%q was saved again as %q", text, again)
		}
		loader := must(dataset.NewLoader(numbered(10), dataset.Order(dataset.Shuffled())))
		if loader.Restore(state) == nil && len(collect(t, loader)) != 10-state.Position() && !bytes.Contains(text, []byte("world")) {
			t.Errorf("%q resumed at the wrong place", text)
		}
	})
}
