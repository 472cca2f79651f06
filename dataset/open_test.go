package dataset_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/sys/reexec"
	"github.com/tensorbench/tensorbench/tensor"
)

func writeFile(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, path string, opts ...dataset.FileOption) *dataset.File {
	t.Helper()
	file, err := dataset.Open(t.Context(), path, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write(data))
	w.Close()
	return out.Bytes()
}

func npyFile(descr, shape string, data []byte) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", descr, shape)
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), []byte(header), data)
}

var idxOfInt16 = []byte{0, 0, 0x0b, 2, 0, 0, 0, 1, 0, 0, 0, 2, 0x01, 0x02, 0xff, 0xfe}

func TestEveryTypeAsItsOwnLibraryWroteIt(t *testing.T) {
	for _, name := range []string{"types.npz", "types-swapped.npz", "types.safetensors"} {
		data := must(os.ReadFile(filepath.Join("testdata", name)))
		for _, path := range []string{writeFile(t, name, data), writeFile(t, "unnamed", gzipped(data))} {
			file := open(t, path)
			if len(file.Columns) != 12 || !strings.HasSuffix(name, file.Format) || must(file.Dataset()).Len() != 2 {
				t.Errorf("%s: %d columns of %s", path, len(file.Columns), file.Format)
			}
			for _, c := range file.Columns {
				if !c.Tensor.Equal(ramp(must(tensor.ParseDType(c.Name)), 2, 3, 4)) {
					t.Errorf("%s: %s is %v %v", path, c.Name, c.Tensor, floats(c.Tensor))
				}
			}
		}
	}
}

func TestAZeroOptionDoesNothing(t *testing.T) {
	ds := must(open(t, "testdata/float32.npy", dataset.FileOption{}).Dataset())
	if n := must(dataset.NewLoader(ds, dataset.Option{})).Len(); n != 2 {
		t.Errorf("%d batches", n)
	}
}

func TestIDX(t *testing.T) {
	for _, data := range [][]byte{idxOfInt16, gzipped(idxOfInt16), slices.Concat(gzipped(idxOfInt16[:5]), gzipped(idxOfInt16[5:]))} {
		if got := must(open(t, writeFile(t, "f", data)).Tensor("data")); !got.Equal(must(tensor.FromSlice([]int16{258, -2}, 1, 2))) {
			t.Errorf("got %v %v", got, floats(got))
		}
	}
}

func TestSkippedColumnsAreNamed(t *testing.T) {
	file := open(t, "testdata/mixed.npz")
	wantError(t, errorOf(file.Dataset()), dataset.ErrUnsupported, "mixed.npz", `"objects" "words" "records"`, "pickled")
	wantError(t, errorOf(file.Tensor("words")), dataset.ErrUnsupported, "text")
	wantError(t, errorOf(file.Dataset("records")), dataset.ErrUnsupported, "structured")
	wantError(t, errorOf(file.Dataset("god")), dataset.ErrNotFound, `"good"`)
	if n := must(file.Dataset("good")).Len(); n != 3 {
		t.Errorf("%d samples", n)
	}
}

func TestASafetensorsTypeThatNoTensorHasIsSkipped(t *testing.T) {
	header := `{"scales":{"dtype":"F4","shape":[4],"data_offsets":[0,2]},"x":{"dtype":"U8","shape":[1],"data_offsets":[2,3]}}`
	file := open(t, writeFile(t, "f", append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+"\x01\x02\x07"...)))
	wantError(t, errorOf(file.Tensor("scales")), dataset.ErrUnsupported, "F4")
	if got := must(file.Tensor("x")).At(0); got != 7 {
		t.Errorf("x is %v", got)
	}
}

func TestMatrix(t *testing.T) {
	text := "b,note,a\n"
	for i := range 300 {
		text += fmt.Sprintf("%d.5,x,%d\n", i, -i)
	}
	file := open(t, writeFile(t, "t.csv", []byte(text)))
	matrix := must(file.Matrix(tensor.Float32, "a", "b"))
	for i := range 300 {
		if matrix.String() != "float32[300 2]" || matrix.At(i, 0) != float64(-i) || matrix.At(i, 1) != float64(i)+0.5 {
			t.Fatalf("row %d of %v is %v", i, matrix, floats(matrix.Index(i)))
		}
	}
	wantError(t, errorOf(file.Matrix(tensor.Float32)), dataset.ErrUnsupported, `"note"`, "line 2")
	wantError(t, errorOf(open(t, "testdata/float32.npy").Matrix(tensor.Float32)), dataset.ErrInvalid, "not a vector")
}

func TestEveryTruncationIsAnError(t *testing.T) {
	files := map[string][]byte{"a.idx": idxOfInt16, "a.idx.gz": gzipped(idxOfInt16), "a.csv.gz": gzipped([]byte("a\n1\n"))}
	for _, name := range []string{"float32.npy", "mixed.npz", "types.safetensors"} {
		files[name] = must(os.ReadFile(filepath.Join("testdata", name)))
	}
	for name, data := range files {
		path := writeFile(t, name, data)
		for size := len(data) - 1; size >= 0; size-- {
			if err := os.Truncate(path, int64(size)); err != nil {
				t.Fatal(err)
			}
			wantError(t, errorOf(dataset.Open(t.Context(), path)), dataset.ErrCorrupt, name)
		}
	}
}

func TestLiesAboutSizeAllocateNothingLarge(t *testing.T) {
	hugeIDX := []byte{0, 0, 8, 2, 0, 1, 0, 0, 0, 1, 0, 0, 1, 2, 3}
	lyingGzip := gzipped(idxOfInt16)
	binary.LittleEndian.PutUint32(lyingGzip[len(lyingGzip)-4:], math.MaxUint32)
	lyingZip := must(os.ReadFile("testdata/types-swapped.npz"))
	binary.LittleEndian.PutUint32(lyingZip[bytes.Index(lyingZip, []byte("PK\x01\x02"))+24:], 1<<31)
	for name, data := range map[string][]byte{
		"huge.npy":         npyFile("<f8", "(1000000000,)", nil),
		"overflow.npy":     npyFile("<f8", "(4294967296, 4294967296)", nil),
		"negative.npy":     npyFile("<f8", "(-1,)", nil),
		"surplus.npy":      npyFile("|u1", "(1,)", []byte{1, 2}),
		"bool.npy":         npyFile("|b1", "(1,)", []byte{2}),
		"header.npy":       []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff{}"),
		"huge.idx":         hugeIDX,
		"huge.idx.gz":      gzipped(hugeIDX),
		"size.gz":          lyingGzip,
		"size.npz":         lyingZip,
		"huge.safetensors": []byte("\xff\xff\xff\x04\x00\x00\x00\x00{}"),
	} {
		path := writeFile(t, name, data)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		wantError(t, errorOf(dataset.Open(t.Context(), path)), dataset.ErrCorrupt, name)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("%s: allocated %d bytes", name, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	for says, data := range map[string][]byte{
		"pickled Python objects": npyFile("|O", "(1,)", []byte("\x80\x04.")),
		"pickled data":           []byte("\x80\x04\x95..."),
		"complex":                npyFile("<c8", "()", make([]byte, 8)),
		"one after another":      bytes.Repeat(npyFile("|u1", "()", []byte{1}), 2),
		"100 times its size":     bytes.Repeat(gzipped(make([]byte, 1<<20)), 1<<12),
		"dataset/parquet":        []byte("PAR1...."),
		"git lfs pull":           []byte("version https://git-lfs.github.com/spec/v1\n"),
		"not text":               []byte("\x7fELF\x02\x01\x01\x00"),
	} {
		wantError(t, errorOf(dataset.Open(t.Context(), writeFile(t, "file", data))), dataset.ErrUnsupported, says)
	}
	wantError(t, errorOf(dataset.Open(t.Context(), "testdata/absent.npy")), os.ErrNotExist, "absent.npy")
	wantError(t, errorOf(dataset.Open(t.Context(), "testdata/float32.npy", dataset.CSVDelimiter('5'))), dataset.ErrInvalid)
	wantError(t, errorOf(dataset.Open(t.Context(), t.TempDir())), dataset.ErrUnsupported, "folder", "OpenSource")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, errorOf(dataset.Open(cancelled, writeFile(t, "a.csv", []byte("a\n1\n")))), context.Canceled)
}

func TestAnArchiveThatCannotFitInMemoryIsRefused(t *testing.T) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	must(must(w.Create("zeros.npy")).Write(npyFile("|u1", "(33554432,)", make([]byte, 32<<20))))
	w.Close()
	path := writeFile(t, "zeros.npz", archive.Bytes())
	if n := must(open(t, path).Dataset()).Len(); n != 32<<20 {
		t.Errorf("%d samples", n)
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(30 << 20))
	wantError(t, errorOf(dataset.Open(t.Context(), path)), dataset.ErrUnsupported, "zeros.npz", "needs 32 MiB")
}

func TestAFileLargerThanMemory(t *testing.T) {
	if runtime.GOOS != "linux" || math.MaxInt == math.MaxInt32 {
		t.Skip("needs sparse files and 64-bit addresses")
	}
	const rows, width = 1 << 28, 1 << 10 // 256 GiB
	header := npyFile("|u1", fmt.Sprintf("(%d, %d)", rows, width), nil)
	path := writeFile(t, "huge.npy", header)
	w := must(os.OpenFile(path, os.O_WRONLY, 0))
	defer w.Close()
	if _, err := w.WriteAt([]byte{77}, int64(len(header))+rows*width-1); err != nil {
		t.Skipf("cannot make a sparse file: %v", err)
	}
	ds := must(open(t, path).Dataset())
	if last := must(dataset.Get(t.Context(), ds, rows-1))[0].At(width - 1); last != 77 {
		t.Errorf("the last element is %v", last)
	}
	for batch, err := range must(dataset.NewLoader(ds, dataset.Order(dataset.Shuffled()), dataset.Workers(0), dataset.BatchSize(4))).Batches(t.Context()) {
		if err != nil || slices.Max(batch.Indices) < 1<<20 {
			t.Errorf("the first batch has samples %v, and error %v", batch.Indices, err)
		}
		break
	}
}

func TestAMappedFileIsSafeFromWritesAndSurvivesTruncation(t *testing.T) {
	data := npyFile("|u1", "(64, 4096)", make([]byte, 64*4096))
	path := writeFile(t, "a.npy", data)
	file := open(t, path)
	must(file.Tensor("data")).Bytes()[0] = 1
	if !bytes.Equal(must(os.ReadFile(path)), data) {
		t.Error("a write to the tensor reached the file")
	}
	if runtime.GOOS != "linux" {
		return // others refuse the truncation, or keep the pages
	}
	if err := os.Truncate(path, 10*4096); err != nil {
		t.Fatal(err)
	}
	emulated := reexec.Emulator() != "" // qemu does not tell where a bus error was
	for _, transforms := range [][]dataset.Transform{nil, {dataset.Scale(2)}} {
		err := firstError(t.Context(), must(dataset.NewLoader(must(file.Dataset()), dataset.Apply("data", transforms...))))
		if failure, ok := errors.AsType[*dataset.SampleError](err); !ok || failure.Index != 9 || !emulated && !strings.Contains(err.Error(), "truncated") {
			t.Errorf("got %v, want a fault in sample 9", err)
		}
	}
}

func TestAScalarAndAnEmptyArray(t *testing.T) {
	for want, data := range map[string][]byte{"uint8[] [7]": npyFile("|u1", "()", []byte{7}), "float32[0 3] []": npyFile("<f4", "(0, 3)", nil)} {
		if got := must(open(t, writeFile(t, "a.npy", data)).Tensor("data")); fmt.Sprint(got, floats(got)) != want {
			t.Errorf("got %v %v, want %s", got, floats(got), want)
		}
	}
}
