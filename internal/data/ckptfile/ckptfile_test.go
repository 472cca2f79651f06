package ckptfile

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/internal/sys/vfs"
	"github.com/tensorbench/tensorbench/tensor"
)

func TestShuffleGathersEachByteOfTheElements(t *testing.T) {
	for _, width := range []int{1, 2, 4, 8} {
		for n := range 40 {
			src, got, back := make([]byte, n*width), make([]byte, n*width), make([]byte, n*width)
			for i := range src {
				src[i] = byte(rand.N(256))
			}
			shuffle(got, src, width)
			for i, want := range src {
				if got[i%width*n+i/width] != want {
					t.Fatalf("%d elements of %d bytes: %v became %v", n, width, src, got)
				}
			}
			if unshuffle(back, got, width); !bytes.Equal(back, src) {
				t.Fatalf("%d elements of %d bytes: %v came back as %v", n, width, src, back)
			}
		}
	}
}

func sample(t testing.TB) []byte {
	t.Helper()
	x := tensor.Must(tensor.New(tensor.Float32, 1000, 1000))
	d, err := NewDraft(Manifest{}, map[string]tensor.Tensor{"x": x}, nil, true)
	if err != nil {
		t.Fatal(err)
	}
	var fsys vfs.Memory
	w, _ := fsys.Create("f")
	summary, err := d.Write(t.Context(), w)
	if err != nil {
		t.Fatal(err)
	}
	r, _ := fsys.Open("f")
	data := make([]byte, summary.Size)
	if _, err := r.ReadAt(data, 0); err != nil {
		t.Fatal(err)
	}
	return data
}

// verifyResealed gives data a right seal, so that the checks behind it are reached.
func verifyResealed(t *testing.T, data []byte) error {
	if len(data) > 8 {
		seal(data[:min(len(data), 8+int(data[0])+int(data[1])<<8)])
	}
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	return f.Fill(t.Context(), f.Tensors, nil)
}

func TestSealedHeadersAreStillChecked(t *testing.T) {
	for _, test := range []struct {
		old, new, want string
		newer          bool
	}{
		{`version\":1`, `version\":2`, "version 2", true},
		{`shuffle-zstd`, `shuffle-next`, "shuffle-next", true},
		{`version\":1`, `version\":0`, "no valid version", false},
		{`[1000,1000]`, `[999999999]`, "cannot expand", false},
		{`[1000,1000]`, `[1000,1001]`, "expands to", false},
		{`[1000,1000]`, `[262144, 1]`, "follow its last block", false},
		{`[1000,1000]`, `[1000,-100]`, "negative", false},
		{`float32`, `float33`, "float33", false},
		{`\"x\"`, `\"y\"`, "not in the manifest", false},
	} {
		err := verifyResealed(t, bytes.Replace(sample(t), []byte(test.old), []byte(test.new), 1))
		if err == nil || !strings.Contains(err.Error(), test.want) || errors.Is(err, ErrVersion) != test.newer {
			t.Errorf("%s: got %v, want %q", test.new, err, test.want)
		}
	}
}

func FuzzResealed(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		err := verifyResealed(t, bytes.Clone(data))
		if damage := new(*Damage); err != nil && !errors.As(err, damage) && !errors.Is(err, ErrVersion) {
			t.Errorf("%v is neither Damage nor ErrVersion", err)
		}
	})
}
