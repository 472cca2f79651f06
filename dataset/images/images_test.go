package images

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPixelsAgreeWithPillow(t *testing.T) {
	pillow := must(dataset.Open(t.Context(), "testdata/pillow.npz"))
	defer pillow.Close()
	paths := must(filepath.Glob("testdata/modes/all/*"))
	for _, c := range pillow.Columns {
		var s size
		must(fmt.Sscanf(c.Name, "%dx%dx%d", &s.height, &s.width, &s.channels))
		src := must(dataset.OpenSource(t.Context(), "testdata/modes", Decode(s.height, s.width, s.channels)))
		for batch, err := range must(dataset.NewLoader(src)).Batches(t.Context()) {
			index, worst := must(batch, err).Indices[0], 0
			for i, want := range c.Tensor.Index(index).Bytes() {
				got := batch.Field("image").Bytes()[i]
				worst = max(worst, int(max(got, want)-min(got, want)))
			}
			// Pillow interpolates the colours that JPEG stores at half size.
			if most := map[string]int{".png": 1, ".jpg": 12}[filepath.Ext(paths[index])]; worst > most {
				t.Errorf("%s at %s: a value is off by %d", paths[index], c.Name, worst)
			}
		}
	}
}

func TestAFolderOfClassesWithBadImages(t *testing.T) {
	good := must(os.ReadFile("testdata/modes/all/RGB.png"))
	huge := slices.Clone(good)
	copy(huge[16:], "\x00\x01\x00\x00\x00\x01\x00\x00")
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	dir := t.TempDir()
	for name, data := range map[string][]byte{
		"cat/a.jpg": []byte("<html>"), "cat/b.JPG": good, "cat/._b.JPG": nil, "dog/c.png": good[:60], "dog/d.png": huge, "dog/young/e.png": good, "dog/notes.txt": nil,
	} {
		path := filepath.Join(dir, name)
		must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)))
	}
	src := must(dataset.OpenSource(t.Context(), dir, Decode(0, 0, 3)))
	defer src.Close()
	loader := must(dataset.NewLoader(src, dataset.BatchSize(8), dataset.SkipBad(3)))
	var got string
	for batch, err := range loader.Batches(t.Context()) {
		got += fmt.Sprint(must(batch, err).Field("image"), tensor.MustValues[int64](batch.Field("label")))
	}
	got += fmt.Sprint(src.Classes["label"], src.Notes, loader.Skipped())
	for _, says := range []string{"uint8[2 19 23 3] [0 1][cat dog]", "notes.txt", "a.jpg: it is neither PNG nor JPEG", "c.png: the image is damaged", "d.png: the image has 65536 x 65536 pixels"} {
		if !strings.Contains(got, says) {
			t.Errorf("%q is not in %s", says, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/modes/all/*")) {
		f.Add(must(os.ReadFile(path)), uint8(4), uint8(30))
	}
	f.Fuzz(func(t *testing.T, data []byte, height, width uint8) {
		s := size{int(height) + 1, int(width) + 1, 1 + 2*int(width%2)}
		if err := s.decode(make([]byte, s.height*s.width*s.channels), data); err != nil && !errors.Is(err, dataset.ErrCorrupt) && !errors.Is(err, dataset.ErrUnsupported) {
			t.Errorf("an error of no kind: %v", err)
		}
	})
}
