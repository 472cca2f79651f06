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
	for _, name := range []string{"shards/train-0.parquet", "shards/train-1.parquet", "plain-v2.parquet", "empty.parquet"} {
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
