package checkpointer

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/sys/vfs"
	"github.com/tensorbench/tensorbench/tensor"
)

// frozenTensors are what the files in testdata/v1 hold. Never remake those files.
func frozenTensors() tensors {
	ramp := make([]float32, 64)
	for i := range ramp {
		ramp[i] = float32(i) / 4
	}
	return tensors{
		"ramp":  must(tensor.FromSlice(ramp, 8, 8)),
		"count": tensor.Scalar(int64(-3)),
		"mask":  tensor.Vector([]bool{true, false, true}),
		"half":  tensor.Vector([]tensor.BF16{0x3f80, 0xc000}),
		"empty": must(tensor.New(tensor.Float64, 3, 0)),
	}
}

func TestFrozenSamplesStillLoad(t *testing.T) {
	s := must(Open("testdata/v1", StoreOptions{ReadOnly: true}))
	wantIDs(t, s, 0, 1, 2, 3)
	for id := range int64(2) {
		c := must(s.Get(t.Context(), id))
		if !same(c.Tensors, frozenTensors()) || c.Compressed != (id == 1) || c.Step != 40 || c.Checksum != "541542666aa7978a" ||
			c.Metadata["epoch"] != "2" || c.Metrics["loss"] != 0.25 || c.Time.Before(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)) {
			t.Errorf("checkpoint %d: %+v", id, c.Info)
		}
	}
	flush := must(s.Get(t.Context(), 2))
	want := []Layer{{"a", tensor.Float64, []int{1}, 3}, {"b", tensor.Float64, []int{2}, 4}}
	if !flush.Flushed || flush.Norm != 5 || flush.UnclippedNorm != 10 || !cmp.Equal(flush.Layers, want) {
		t.Errorf("the flush: %+v", flush.Info)
	}
	if !must(s.Tensor(t.Context(), 3, "blocks")).Equal(tensor.Vector(slices.Repeat([]int32{1, 2, 3}, 200_000))) {
		t.Error("the tensor of several blocks changed")
	}
}

// loadBytes loads data as checkpoint id.
func loadBytes(t *testing.T, id int64, data []byte) (*Checkpoint, error) {
	fsys := new(vfs.Memory)
	must(must(fsys.Create(fileName(id, plainExt))).WriteAt(data, 0))
	return must(open(fsys, ".", StoreOptions{})).Latest(t.Context())
}

func frozenFiles() (files [][]byte) {
	for _, path := range must(filepath.Glob("testdata/v1/ckpt-*")) {
		files = append(files, must(os.ReadFile(path)))
	}
	return files
}

func TestEveryFlippedBitAndCutIsCaught(t *testing.T) {
	for id, good := range frozenFiles()[:2] {
		id := int64(id)
		want := must(loadBytes(t, id, good))
		for i := range good {
			_, err := loadBytes(t, id, good[:i])
			wantError(t, err, ErrCorrupt, fileName(id, plainExt))
			for bit := range 8 {
				bad := slices.Clone(good)
				bad[i] ^= 1 << bit
				got, err := loadBytes(t, id, bad)
				// A zstd frame has a few bits that do not affect what it holds.
				if harmless := want.Compressed && err == nil && cmp.Equal(got, want); !harmless && !errors.Is(err, ErrCorrupt) {
					t.Fatalf("checkpoint %d, byte %d, bit %d: error %v", id, i, bit, err)
				}
			}
		}
		_, err := loadBytes(t, id, append(good, 0))
		wantError(t, err, ErrCorrupt)
		_, err = loadBytes(t, id+1, good)
		wantError(t, err, ErrCorrupt, "renamed")
	}
}

// spoilWeights changes the last byte of a saved model, which is in "weights".
func spoilWeights(path string) {
	data := must(os.ReadFile(path))
	data[len(data)-1] ^= 0x10
	check(os.WriteFile(path, data, 0o666))
}

func TestDamageIsNamedAndFallingBackIsExplicit(t *testing.T) {
	for _, compress := range []bool{false, true} {
		s, ctx := openTemp(t, StoreOptions{Compress: compress}), t.Context()
		var files []string
		for step := range int64(3) {
			files = append(files, must(s.Save(ctx, model(step, 1000))).File)
		}
		check(os.Truncate(files[1], 0))
		spoilWeights(files[2])

		_, latestErr := s.Latest(ctx)
		_, intoErr := s.LoadInto(ctx, 2, model(0, 1000))
		_, oneErr := s.Tensor(ctx, 2, "weights")
		_, diffErr := s.Diff(ctx, 0, 2)
		_, fileErr := LoadFile(ctx, files[2])
		replayErr := s.Replay(ctx, 2, func(string, tensor.Tensor) error { return nil })
		for _, err := range []error{latestErr, intoErr, oneErr, diffErr, fileErr, replayErr, s.Verify(ctx, 2)} {
			wantError(t, err, ErrCorrupt, files[2], `tensor "weights"`)
		}
		if !must(s.Tensor(ctx, 2, "bias")).Equal(model(2, 0)["bias"]) {
			t.Error("a sound tensor of a damaged file is wrong")
		}

		c, skipped, err := s.LatestGood(ctx)
		if err != nil || !same(c.Tensors, model(0, 1000)) || len(skipped) != 2 ||
			skipped[0].File != files[2] || skipped[0].Tensor != "weights" || skipped[1].File != files[1] {
			t.Errorf("fell back to %v, skipping %v; error %v", c, skipped, err)
		}

		spoilWeights(files[0])
		if _, skipped, err := s.LatestGood(ctx); len(skipped) != 3 || !errors.Is(err, ErrCorrupt) || errors.Is(err, ErrNotFound) {
			t.Errorf("with all damaged: skipped %v; error %v", skipped, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for id, data := range frozenFiles() {
		f.Add(uint8(id), data)
	}
	f.Fuzz(func(t *testing.T, id uint8, data []byte) {
		if _, err := loadBytes(t, int64(id), data); err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrVersion) {
			t.Errorf("%v is neither ErrCorrupt nor ErrVersion", err)
		}
	})
}
