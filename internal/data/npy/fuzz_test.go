package npy

import (
	"errors"
	"os"
	"testing"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

func addSamples(f *testing.F, names ...string) {
	for _, name := range names {
		data, err := os.ReadFile("../../../dataset/testdata/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
}

func checkKind(t *testing.T, err error) {
	if err != nil && !errors.Is(err, format.ErrCorrupt) && !errors.Is(err, format.ErrUnsupported) {
		t.Errorf("an error of no kind: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	addSamples(f, "float32.npy")
	f.Add([]byte("\x93NUMPY\x02\x00\x34\x00\x00\x00{\"shape\":(2L,2L),'fortran_order':True,'descr':'>i2'}12345678"))
	f.Fuzz(func(t *testing.T, file []byte) {
		got, err := Parse(file)
		if checkKind(t, err); err == nil && len(got.Bytes()) >= len(file) {
			t.Errorf("%v from a file of %d bytes", got, len(file))
		}
	})
}

func FuzzParseArchive(f *testing.F) {
	addSamples(f, "mixed.npz", "types-swapped.npz")
	f.Fuzz(func(t *testing.T, file []byte) {
		_, err := ParseArchive(t.Context(), file)
		checkKind(t, err)
	})
}
