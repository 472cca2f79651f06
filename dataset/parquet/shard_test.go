package parquet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/dataset/images"
	"github.com/tensorbench/tensorbench/tensor"
)

// eachBatch visits one shuffled epoch.
func eachBatch(ctx context.Context, path string, visit func(*dataset.Source, dataset.Batch), opts ...dataset.SourceOption) error {
	src, err := dataset.OpenSource(ctx, path, append(opts, Shards())...)
	if err != nil {
		return err
	}
	defer src.Close()
	loader, err := dataset.NewLoader(src, dataset.BatchSize(5), dataset.Workers(3), dataset.Order(src.Shuffled()))
	if err != nil {
		return err
	}
	for batch, err := range loader.Batches(ctx) {
		if err != nil {
			return err
		}
		visit(src, batch)
	}
	return nil
}

func numbers(t tensor.Tensor) []float64 {
	return tensor.MustValues[float64](tensor.Must(t.To(tensor.Float64)))
}

func TestShardsAsHuggingFaceStoresThem(t *testing.T) {
	for _, cache := range []int{1000, 1 << 20} { // room for one row group, and for all
		var ids []int
		err := eachBatch(t.Context(), "testdata/shards", func(src *dataset.Source, batch dataset.Batch) {
			for i, id := range batch.Indices {
				ids = append(ids, id)
				field := func(name string) []float64 { return numbers(batch.Field(name).Index(i)) }
				got := fmt.Sprint(field("id"), field("image"), src.Classes["label"][int(field("label")[0])], field("tokens")[:int(field("tokens_length")[0])], field("pair"), field("count"))
				count := map[bool]any{false: id, true: "NaN"}[id == 8]
				want := fmt.Sprint([]int{id}, []int{id, 0, 255}, []string{"dog", "cat", "dog", "ant"}[id/6*2+id%2], slices.Repeat([]int{id}, id%4), []int{id, -id}, []any{count})
				if got != want || len(src.Skipped) != 1 || src.Skipped[0].Name != "caption" {
					t.Errorf("got %s, want %s; skipped %v", got, want, src.Skipped)
				}
			}
		}, images.Decode(1, 1, 3), dataset.CacheBytes(cache))
		if err != nil || slices.IsSorted(ids) || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 12 {
			t.Errorf("visited %v: %v", ids, err)
		}
	}
}

func TestHintsInTheFooter(t *testing.T) {
	for _, c := range []struct{ path, split, want string }{
		{"hints.parquet", "", "size[] [2 0 2][low medium high] plain[2 3] [0 1 2 3 4 NaN] turned[3 2] [0 3 1 4 2 NaN] grid[2 1] [NaN NaN 1 2 3 4] "},
		{"splits", "train", "label[] [2 0][dog cat ant] "},
		{"splits", "test", "label[] [2 -1][dog cat ant] "},
	} {
		src, err := dataset.OpenSource(t.Context(), "testdata/"+c.path, Shards(), dataset.FromSplit(c.split))
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for i, f := range src.Fields() {
			var values []float64
			for index := range src.Len() {
				sample, err := dataset.Get(t.Context(), src, index)
				if err != nil {
					t.Fatal(err)
				}
				values = append(values, numbers(sample[i])...)
			}
			got += strings.TrimSuffix(fmt.Sprintf("%s%v %v%v", f.Name, f.Shape, values[:min(len(values), 6)], src.Classes[f.Name]), "[]") + " "
		}
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.path, got, c.want)
		}
	}
	file, err := Open(t.Context(), "testdata/hints.parquet")
	if err != nil || len(file.Columns) != 2 || fmt.Sprint(numbers(file.Columns[1].Tensor.Index(2)), file.Columns[1].Tensor) != "[0 3 1 4 2 NaN] float32[3 3 2]" {
		t.Errorf("got %v, %v", file, err)
	}
}

// sortedLoader reads ten classes, each in ten row groups of ten.
func sortedLoader(t *testing.T, cache int, opts ...dataset.Option) *dataset.Loader {
	src, err := dataset.OpenSource(t.Context(), "testdata/sorted.parquet", Shards(), dataset.CacheBytes(cache))
	if err != nil {
		t.Fatal(err)
	}
	loader, err := dataset.NewLoader(src, append([]dataset.Option{dataset.BatchSize(100), dataset.Order(src.Shuffled())}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	return loader
}

// restOfEpoch returns the indices of up to so many batches.
func restOfEpoch(t *testing.T, loader *dataset.Loader, batches int) (indices []int) {
	for batch, err := range loader.Batches(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		if indices, batches = append(indices, batch.Indices...), batches-1; batches == 0 {
			break
		}
	}
	return indices
}

func TestEveryBatchOfASortedTableHasEveryClass(t *testing.T) {
	for _, cache := range []int{130, 1000} { // room to mix ten row groups, and for all
		indices := restOfEpoch(t, sortedLoader(t, cache), -1)
		for batch := range slices.Chunk(indices, 100) {
			classes := map[int]bool{}
			for _, index := range batch {
				classes[index/100] = true
			}
			if len(classes) < 10 {
				t.Errorf("with a cache of %d, a batch has %d classes", cache, len(classes))
			}
		}
		if visited := slices.Compact(slices.Sorted(slices.Values(indices))); len(visited) != 1000 || len(indices) != 1000 {
			t.Errorf("%d visits of %d samples", len(indices), len(visited))
		}
	}
}

// The frozen state is from the release in which Source.Shuffled mixed four row groups. It had delivered three batches.
func TestAStateOfTheNarrowShuffleEndsItsEpoch(t *testing.T) {
	narrow := sortedLoader(t, 1000, dataset.Seed(7), dataset.Order(dataset.BlockShuffled(slices.Repeat([]int{10}, 100), 4)))
	want, loader := restOfEpoch(t, narrow, -1)[300:], sortedLoader(t, 1000)
	var state dataset.State
	if err := errors.Join(state.UnmarshalText(sample(t, "loader-state-narrow.txt")), loader.Restore(state)); err != nil {
		t.Fatal(err)
	}
	got, again := restOfEpoch(t, loader, 2), sortedLoader(t, 1000)
	if err := again.Restore(loader.State()); err != nil {
		t.Fatal(err)
	}
	if got = append(got, restOfEpoch(t, again, -1)...); !slices.Equal(got, want) {
		t.Errorf("the epoch went on with %v, want %v", got, want)
	}
	wide := sortedLoader(t, 1000, dataset.Seed(7))
	if err := wide.SetEpoch(1); err != nil || again.State() != wide.State() || !slices.Equal(restOfEpoch(t, again, -1), restOfEpoch(t, wide, -1)) {
		t.Errorf("the next epoch is not that of a new loader: %v", err)
	}
}

func TestWhatShardsCannotGiveIsAnError(t *testing.T) {
	for says, opt := range map[string]dataset.SourceOption{
		`train-1.parquet: row 3, column "count"`: dataset.Pin("count", tensor.Int32),
		"images.Decode":                          dataset.Columns("image"),
		"CacheBytes":                             dataset.CacheBytes(10),
	} {
		if err := eachBatch(t.Context(), "testdata/shards/*.parquet", func(*dataset.Source, dataset.Batch) {}, opt); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestShardsAgreeWithOpen(t *testing.T) {
	public, _ := filepath.Glob(filepath.Join(os.Getenv("PUBLIC"), "parquet/*.parquet")) // none, but for make public
	for _, path := range append(public, "testdata/dictionary.parquet", "testdata/plain-v2.parquet", "testdata/encodings.parquet") {
		file, err := Open(t.Context(), path)
		for i := 0; err == nil && i < len(file.Columns); i++ {
			c := file.Columns[i]
			if err := eachBatch(t.Context(), path, func(_ *dataset.Source, batch dataset.Batch) {
				for i, index := range batch.Indices {
					if got, want := fmt.Sprint(numbers(batch.Tensors[0].Index(i))), fmt.Sprint(numbers(c.Tensor.Index(index))); got != want {
						t.Fatalf("%s, column %q, row %d: got %s, want %s", path, c.Name, index, got, want)
					}
				}
			}, dataset.Columns(c.Name)); err != nil {
				t.Error(err)
			}
		}
	}
}

func FuzzShard(f *testing.F) {
	for _, name := range []string{"shards/train-0.parquet", "shards/train-1.parquet", "plain-v2.parquet", "empty.parquet", "hints.parquet"} {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(512 << 20))
		path := filepath.Join(t.TempDir(), "a.parquet")
		err := errors.Join(os.WriteFile(path, data, 0o600), eachBatch(t.Context(), path, func(*dataset.Source, dataset.Batch) {}, images.Decode(2, 2, 1)))
		if err != nil && !errors.Is(err, dataset.ErrCorrupt) && !errors.Is(err, dataset.ErrUnsupported) && !errors.Is(err, dataset.ErrInvalid) {
			t.Errorf("an error of no kind: %v", err)
		}
	})
}
