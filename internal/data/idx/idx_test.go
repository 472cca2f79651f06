package idx

import (
	"errors"
	"testing"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

func TestEveryType(t *testing.T) {
	for file, want := range map[string]float64{
		"\x08\x00\xfe":                             254,
		"\x09\x00\xfe":                             -2,
		"\x0b\x00\xff\xfe":                         -2,
		"\x0c\x00\xff\xff\xff\xfe":                 -2,
		"\x0d\x00\x3f\xc0\x00\x00":                 1.5,
		"\x0e\x00\x3f\xf8\x00\x00\x00\x00\x00\x00": 1.5,
	} {
		if got, err := Parse([]byte("\x00\x00" + file)); err != nil || got.At() != want {
			t.Errorf("% x: got %v, %v; want %v", file, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte{0, 0, 0x0b, 2, 0, 0, 0, 1, 0, 0, 0, 2, 1, 2, 3, 4})
	f.Fuzz(func(t *testing.T, file []byte) {
		got, err := Parse(file)
		if !errors.Is(err, format.ErrCorrupt) && 4+4*got.Rank()+len(got.Bytes()) != len(file) {
			t.Errorf("%v and %v from a file of %d bytes", got, err, len(file))
		}
	})
}
