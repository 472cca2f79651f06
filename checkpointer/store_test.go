package checkpointer

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	oracle "github.com/nlpodyssey/safetensors"

	"github.com/tensorbench/tensorbench/tensor"
)

func TestSaveAndEachWayToLoad(t *testing.T) {
	want := model(7, 600_001) // a few blocks and a bit
	eachStore(t, StoreOptions{}, func(t *testing.T, s *Store) {
		ctx := t.Context()
		_, err := s.Latest(ctx)
		wantError(t, err, ErrNotFound)
		before := time.Now()
		info := must(s.Save(ctx, want, Step(7), Metric("loss", 0.5), Metadata(map[string]string{"epoch": "2"})))
		if info.ID != 0 || info.Step != 7 || info.Time.Before(before) || info.Metrics["loss"] != 0.5 || info.RawBytes != 600_001*4+32 {
			t.Errorf("info: %+v", info)
		}
		c := must(s.Latest(ctx))
		for _, got := range []Info{c.Info, must(s.Info(ctx, 0)), must(s.List(ctx))[0]} {
			if diff := cmp.Diff(info, got); diff != "" {
				t.Error(diff)
			}
		}
		if !same(c.Tensors, want) || !same(must(s.Get(ctx, 0)).Tensors, want) || !must(s.Tensor(ctx, 0, "bias")).Equal(want["bias"]) {
			t.Error("the tensors changed")
		}

		var names []string
		check(s.Replay(ctx, 0, func(name string, x tensor.Tensor) error {
			if x.Equal(want[name]) {
				names = append(names, name)
			}
			return nil
		}))
		if !slices.Equal(names, []string{"bias", "step", "weights"}) {
			t.Errorf("replayed %v", names)
		}
		wantError(t, s.Replay(ctx, 0, func(string, tensor.Tensor) error { return os.ErrInvalid }), os.ErrInvalid)

		buffers := model(8, 5)
		_, err = s.LoadInto(ctx, 0, buffers)
		wantError(t, err, ErrShape, `"weights"`, "float32[600001]", "float32[5]")
		if !same(buffers, model(8, 5)) {
			t.Error("a refused LoadInto changed the buffers")
		}
		buffers = model(8, 600_001)
		if must(s.LoadInto(ctx, 0, buffers)); !same(buffers, want) {
			t.Error("LoadInto gave other values")
		}

		for _, id := range []int64{-1, 1} {
			_, err = s.Get(ctx, id)
			wantError(t, err, ErrNotFound)
		}
		_, err = s.Tensor(ctx, 0, "nope")
		wantError(t, err, ErrNotFound, `"nope"`)

		clear(c.Tensors["weights"].Bytes())
		check(s.Verify(ctx, 0))
	})
}

func TestUnstorableSavesAreRefusedAtOnce(t *testing.T) {
	s := must(InMemory(StoreOptions{}))
	one := tensor.Scalar(1.0)
	for _, bad := range []tensors{nil, {"": one}, {"__metadata__": one}, {"\xff": one}, {"zero": {}}} {
		wantError(t, s.SaveAsync(t.Context(), bad), nil)
	}
	for _, bad := range []SaveOption{Metadata(map[string]string{"tensorbench.seal": ""}), Metadata(map[string]string{"k": "\xff"}), Metric("\xff", 1)} {
		wantError(t, s.SaveAsync(t.Context(), tensors{"x": one}, bad), nil)
	}
	must(s.Save(t.Context(), tensors{"x": one}))
	wantIDs(t, s, 0)
}

func TestRetention(t *testing.T) {
	losses := []float64{math.NaN(), 9, 2, 7, 2, math.Inf(1), 8, 8, 8, 8, 8, 8}
	for _, test := range []struct {
		opts StoreOptions
		want []int64
	}{
		{StoreOptions{}, []int64{2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
		{StoreOptions{Keep: 1}, []int64{11}},
		{StoreOptions{Keep: 2, KeepEvery: 5}, []int64{0, 5, 10, 11}},
		{StoreOptions{Keep: 1, BestMetric: "loss"}, []int64{2, 11}},
		{StoreOptions{Keep: 1, BestMetric: "loss", HigherIsBetter: true}, []int64{5, 11}},
		{StoreOptions{Keep: 1, BestMetric: "other"}, []int64{11}},
	} {
		dir := t.TempDir()
		for i, loss := range losses { // a new writer each time, so all is learnt from the files
			test.opts.Compress = i%2 == 0
			s := must(Open(dir, test.opts))
			must(s.Save(t.Context(), model(0, 1), Metric("loss", loss)))
			check(s.Close())
		}
		test.opts.ReadOnly = true
		s := must(Open(dir, test.opts))
		wantIDs(t, s, test.want...)
		switch best, err := s.Best(t.Context()); test.opts.BestMetric {
		case "loss":
			if err != nil || best.ID != test.want[0] {
				t.Errorf("%+v: the best is %v, %v", test.opts, best, err)
			}
		case "other":
			wantError(t, err, ErrNotFound, `"other"`)
		default:
			wantError(t, err, nil, "BestMetric")
		}
	}
}

func TestNewestMeansSavedLast(t *testing.T) {
	s := openTemp(t, StoreOptions{Keep: 3})
	s.nextID = 99_999_997 // names stop sorting at 9 digits
	saveAndList := func(steps ...int64) (kept []int64) {
		for _, step := range steps {
			info := must(s.Save(t.Context(), model(step, 1), Step(step)))
			check(os.Chtimes(info.File, time.Time{}, time.Unix(1e9-step, 0)))
		}
		for _, info := range must(s.List(t.Context())) {
			kept = append(kept, info.Step)
		}
		return kept
	}
	if got := saveAndList(700, 800, 900, 1000, 1100); !slices.Equal(got, []int64{900, 1000, 1100}) {
		t.Errorf("kept %v", got)
	}
	if got := saveAndList(850); !slices.Equal(got, []int64{1000, 1100, 850}) || must(s.Latest(t.Context())).Step != 850 {
		t.Errorf("after a rewind, kept %v", got)
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	dir := t.TempDir()
	names := []string{"notes.txt", "ckpt-7.safetensors", "ckpt-00000001.safetensors.bak", "._ckpt-00000009.safetensors", "ckpt-00000002.safetensors"}
	for _, name := range names {
		check(os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o666))
	}
	s := must(Open(dir, StoreOptions{Keep: 1}))
	defer s.Close()
	for range 3 {
		must(s.Save(t.Context(), model(0, 1)))
	}
	for _, name := range names {
		if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != "mine" {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	infos, err := s.List(t.Context())
	wantError(t, err, ErrCorrupt, "ckpt-00000002")
	if stats := must(s.Stats(t.Context())); len(infos) != 1 || infos[0].ID != 5 || stats.Checkpoints != 1 || stats.Unreadable != 1 {
		t.Errorf("listed %v; stats %+v", infos, stats)
	}
}

func TestOneWriterAndManyReaders(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	_, err := Open(dir, StoreOptions{ReadOnly: true})
	wantError(t, err, os.ErrNotExist, dir)
	writer := must(Open(dir, StoreOptions{Keep: 1}))
	_, err = Open(dir, StoreOptions{})
	wantError(t, err, ErrLocked, dir)
	reader := must(Open(dir, StoreOptions{ReadOnly: true}))
	_, err = reader.Save(t.Context(), model(0, 1))
	wantError(t, err, ErrReadOnly)

	must(writer.Save(t.Context(), model(0, 100)))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for step := range int64(40) {
			must(writer.Save(t.Context(), model(step, 100), Step(step)))
		}
	}()
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
		}
		if c, err := reader.Latest(t.Context()); err != nil || !same(c.Tensors, model(c.Step, 100)) {
			t.Errorf("Latest during saving: %v", err)
		}
		if infos, err := reader.List(t.Context()); err != nil || len(infos) == 0 {
			t.Errorf("List during saving: %v, %v", infos, err)
		}
	}

	must(writer.Save(t.Context(), model(0, 100))) // Windows cannot prune a file that is being read
	check(errors.Join(writer.Close(), writer.Close(), reader.Close()))
	_, err = writer.Save(t.Context(), model(0, 1))
	wantError(t, err, ErrClosed)
	_, err = reader.Latest(t.Context())
	wantError(t, err, ErrClosed)
	check(must(Open(dir, StoreOptions{})).Close())
}

func TestBadOptionsAndFolders(t *testing.T) {
	for _, opts := range []StoreOptions{{Keep: -1}, {KeepEvery: -1}, {HigherIsBetter: true}} {
		_, err := InMemory(opts)
		wantError(t, err, nil, "option")
	}
	_, err := Open("", StoreOptions{})
	wantError(t, err, nil, "InMemory")
	_, err = Open("store_test.go", StoreOptions{})
	wantError(t, err, nil, "store_test.go", "not a folder")
}

func TestACancelledSaveStoresNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s := must(InMemory(StoreOptions{}))
	_, err := s.Save(ctx, model(0, 1))
	wantError(t, err, context.Canceled)
	wantIDs(t, s)
}

func TestCompressionIsMeasured(t *testing.T) {
	s := openTemp(t, StoreOptions{Compress: true})
	noise := tensor.Vector(normal[float64](1, 300_000)).Bytes()
	for i := range len(noise) / 8 {
		noise[i] = noise[8*i+1] // the low bytes of a fraction are random
	}
	for name, test := range map[string]struct {
		values      tensor.Tensor
		least, most float64
	}{
		"zeros":   {must(tensor.New(tensor.Float32, 2<<20)), 1000, 1e6},
		"weights": {tensor.Vector(normal[float32](1, 1<<19)), 1.15, 1.25}, // zstd alone gives 1.08
		"noise":   {tensor.Vector(noise[:len(noise)/8]), 0.99, 1},
	} {
		info := must(s.Save(t.Context(), tensors{"x": test.values}))
		if size := must(os.Stat(info.File)).Size(); size != info.StoredBytes || info.Ratio() < test.least || info.Ratio() > test.most {
			t.Errorf("%s: ratio %v; %d bytes on disk, %d reported", name, info.Ratio(), size, info.StoredBytes)
		}
		if !must(s.Tensor(t.Context(), info.ID, "x")).Equal(test.values) {
			t.Errorf("%s changed", name)
		}
	}
}

func TestLargeTensorsAreSavedAndFilledWithoutACopy(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // each core has a buffer of 1 MiB
	values := slices.Repeat([]int16{1, 2, 3, 4, 5}, 4<<20+1)
	s, dst := openTemp(t, StoreOptions{}), make([]int16, 1+len(values))[1:]
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	must(s.Save(t.Context(), tensors{"x": tensor.Vector(values)}))
	must(s.LoadInto(t.Context(), 0, tensors{"x": tensor.Vector(dst)}))
	runtime.ReadMemStats(&after)
	if got := after.TotalAlloc - before.TotalAlloc; got > 4<<20 {
		t.Errorf("allocated %d bytes for a tensor of 40 MiB", got)
	}
	if !tensor.Vector(dst).Equal(tensor.Vector(values)) {
		t.Error("the values changed")
	}
}

func TestFilesAreSafetensors(t *testing.T) {
	want := model(1, 9)
	info := must(openTemp(t, StoreOptions{}).Save(t.Context(), want))
	theirs := must(oracle.Deserialize(must(os.ReadFile(info.File))))
	views := map[string]oracle.TensorView{}
	for _, t := range theirs.Tensors() {
		views[t.Name] = t.TensorView
	}
	path := filepath.Join(t.TempDir(), "theirs.safetensors")
	check(os.WriteFile(path, must(oracle.Serialize(views, map[string]string{"format": "pt"})), 0o666))
	if got := must(LoadFile(t.Context(), path)); !same(got.Tensors, want) || got.Checksum != "" || got.Metadata["format"] != "pt" {
		t.Errorf("after a trip through another implementation: %+v", got)
	}
	if got := must(LoadFile(t.Context(), info.File)); !same(got.Tensors, want) || got.Checksum != info.Checksum {
		t.Errorf("our own file: %+v", got)
	}
}

func TestDiff(t *testing.T) {
	f32, f64 := func(v ...float32) tensor.Tensor { return tensor.Vector(v) }, func(v ...float64) tensor.Tensor { return tensor.Vector(v) }
	long := slices.Repeat([]float32{2}, 4*chunkLen)
	eachStore(t, StoreOptions{}, func(t *testing.T, s *Store) {
		for _, test := range []struct {
			from, to tensors
			want     Diff
		}{
			{
				tensors{"both": f32(1, 1), "old": f32(0, 12), "same": f32(float32(math.NaN()))},
				tensors{"both": f32(4, 5), "new": f64(84), "same": f32(float32(math.NaN()))},
				Diff{[]LayerDiff{{"both", Changed, 5}, {"new", Added, 84}, {"old", Removed, 12}, {"same", Same, 0}}, 85},
			},
			{
				tensors{"a": tensor.Scalar(uint8(5)), "b": f32(3), "c": tensor.Vector([]bool{true, false})},
				tensors{"a": tensor.Scalar(tensor.NewF16(-7)), "b": f32(0, 4), "c": tensor.Vector([]bool{true, false})},
				Diff{[]LayerDiff{{"a", Changed, 12}, {"b", Reshaped, 5}, {"c", Same, 0}}, 13},
			},
			{
				tensors{"huge": f64(3e200, 0), "long": f32(long...), "single": f32(0x1p127), "tiny": f64(3e-200, 0)},
				tensors{"huge": f64(0, 4e200), "single": f32(-0x1p127), "tiny": f64(0, 4e-200)},
				Diff{[]LayerDiff{{"huge", Changed, 5e200}, {"long", Removed, 4 * math.Sqrt(chunkLen)}, {"single", Changed, 0x1p128}, {"tiny", Changed, 5e-200}}, 5e200},
			},
		} {
			from, to := must(s.Save(t.Context(), test.from)), must(s.Save(t.Context(), test.to))
			if diff := cmp.Diff(test.want, must(s.Diff(t.Context(), from.ID, to.ID)), cmpopts.EquateApprox(1e-15, 0)); diff != "" {
				t.Error(diff)
			}
		}
		_, err := s.Diff(t.Context(), 0, 99)
		wantError(t, err, ErrNotFound, "99")
	})
}
