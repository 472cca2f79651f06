package checkpointer

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tensorbench/tensorbench/tensor"
)

// saveEach opens the store, saves one checkpoint for each weight, and returns the IDs that are left. The weight is also the loss.
func saveEach(t *testing.T, dir string, opts StoreOptions, dtype tensor.DType, weights ...float64) []int64 {
	t.Helper()
	s, err := Open(dir, opts)
	if err != nil {
		t.Fatal(err)
	}
	for _, weight := range weights {
		values := []float64{1, 2, 3, 4, 5, 6, 7, -448, weight}
		if dtype != tensor.Float8E4M3 {
			values[0] = math.Inf(-1) // as a mask of attention has
		}
		w := tensor.Must(tensor.Vector(values).To(dtype))
		if _, err := s.Save(t.Context(), map[string]tensor.Tensor{"w": w}, Metric("loss", weight)); err != nil {
			t.Fatal(err)
		}
	}
	ids, err := s.IDs(t.Context())
	if err = errors.Join(err, s.Close()); err != nil {
		t.Fatal(err)
	}
	return ids
}

func wantLeft(t *testing.T, got []int64, want ...int64) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("the store holds %v, want %v", got, want)
	}
}

func TestAStoreRemembersItsRules(t *testing.T) {
	dir := t.TempDir()
	wantLeft(t, saveEach(t, dir, StoreOptions{Keep: 1, KeepEvery: 4, BestMetric: "loss"}, tensor.Float32, 5, 1, 5, 5, 5, 5), 0, 1, 4, 5)
	wantLeft(t, saveEach(t, dir, StoreOptions{Compress: true}, tensor.Float32, 5), 0, 1, 4, 6)
	saveEach(t, dir, StoreOptions{Keep: 2}, tensor.Float32)
	wantLeft(t, saveEach(t, dir, StoreOptions{}, tensor.Float32, 5), 6, 7)
}

func TestRulesOfVersion1(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/rules-v1")); err != nil {
		t.Fatal(err)
	}
	wantLeft(t, saveEach(t, dir, StoreOptions{}, tensor.Float32, 1, 1, 1, 9, 1, 1, 1, 1, 1), 0, 1, 3, 5, 7, 8)
}

func TestAFolderWithoutRulesLosesNothingUntilItHasSome(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/v1")); err != nil {
		t.Fatal(err)
	}
	saveEach(t, dir, StoreOptions{}, tensor.Float32, make([]float64, 11)...)
	wantLeft(t, saveEach(t, dir, StoreOptions{}, tensor.Float32, 0), 0, 1, 2, 3, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
	wantLeft(t, saveEach(t, dir, StoreOptions{Keep: 1}, tensor.Float32, 0), 16)
}

func TestDamagedRulesAreNotGuessed(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]error{`{"version":1,"ke`: ErrCorrupt, `{"version":1}`: ErrCorrupt, `{"version":2}`: ErrVersion} {
		if err := os.WriteFile(filepath.Join(dir, rulesName), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(dir, StoreOptions{}); !errors.Is(err, want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
	wantLeft(t, saveEach(t, dir, StoreOptions{Keep: 1}, tensor.Float32, 1, 2), 1)
}

func TestNaNNeverEvictsTheLastSoundCheckpoint(t *testing.T) {
	nan := math.NaN()
	for _, dtype := range []tensor.DType{tensor.Float64, tensor.Float32, tensor.Float16, tensor.BFloat16, tensor.Float8E4M3, tensor.Float8E5M2} {
		dir := t.TempDir()
		wantLeft(t, saveEach(t, dir, StoreOptions{Keep: 1}, dtype, 1, -2, nan, nan), 1, 3)
		wantLeft(t, saveEach(t, dir, StoreOptions{}, dtype, nan), 1, 4)
		wantLeft(t, saveEach(t, dir, StoreOptions{}, dtype, 3), 5)
	}
}
