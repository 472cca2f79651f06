package images

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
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
		var f Format
		must(fmt.Sscanf(c.Name, "%dx%dx%d %d %d", &f.Height, &f.Width, &f.Channels, &f.Filter, &f.Fit))
		src := must(dataset.OpenSource(t.Context(), "testdata/modes", DecodeAs(f)))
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
	dir := writeFolder(t, map[string][]byte{
		"cat/a.jpg": []byte("<html>"), "cat/b.JPG": good, "cat/._b.JPG": nil, "dog/c.png": good[:60], "dog/d.png": huge, "dog/young/e.png": good, "dog/notes.txt": nil,
	})
	src := must(dataset.OpenSource(t.Context(), dir, Decode(0, 0, 3)))
	defer src.Close()
	loader := must(dataset.NewLoader(src, dataset.BatchSize(8), dataset.SkipBad(3), dataset.SkipUnsupported()))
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

func writeFolder(t *testing.T, files map[string][]byte) string {
	dir := t.TempDir()
	for name, data := range files {
		path := filepath.Join(dir, name)
		must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)))
	}
	return dir
}

// read returns each field of all samples, with its classes, or the error.
func read(t *testing.T, path string, opts ...dataset.SourceOption) string {
	src, err := dataset.OpenSource(t.Context(), path, opts...)
	if err != nil {
		return err.Error()
	}
	defer src.Close()
	var fields []string
	for batch, err := range must(dataset.NewLoader(src, dataset.BatchSize(src.Len()), dataset.SkipBad(9))).Batches(t.Context()) {
		if err != nil {
			return err.Error()
		}
		for _, f := range src.Fields() {
			values := tensor.MustValues[float64](must(batch.Field(f.Name).To(tensor.Float64)))
			fields = append(fields, fmt.Sprint(f, values, strings.Join(src.Classes[f.Name], ",")))
		}
	}
	return strings.Join(fields, "; ")
}

func encoded(img image.Image) []byte {
	var data bytes.Buffer
	must(0, png.Encode(&data, img))
	return data.Bytes()
}

func TestFolders(t *testing.T) {
	dot := encoded(image.NewGray(image.Rect(0, 0, 1, 1)))
	for _, c := range []struct{ files, metadata, open, split, want string }{
		{files: "train/cat/0.png test/dog/0.png", want: "the splits train, test, which"},
		{files: "data/train/cat/0.png data/test/dog/0.png", split: "test", want: "label int64[] [1]cat,dog"},
		{files: "cat/train/0.png cat/test/0.png dog/test/0.png", split: "test", want: "label int64[] [0 1]cat,dog"},
		{files: "train/train/0.png train/bus/0.png test/0.png", split: "test", want: "label int64[] [-1]bus,train"},
		{files: "bus/0.png test_tube/0.png train/0.png van/0.png", want: "[0 1 2 3]bus,test_tube,train,van"},
		{files: "ant/0.png bee/.gitkeep cow/0.png", want: "[0 2]ant,bee,cow"},
		{files: "train/ant/0.png train/bee/0.png val/bee/0.png", open: "val", want: "[1]ant,bee"},
		{files: "0.png 1.png metadata.csv", metadata: "file_name,label,x\n1.png,dog,5\n0.png,cat,6\n", want: "label int64[] [1 0]cat,dog; x int64[] [5 6]"},
		{files: "train/0.png test/0.png metadata.jsonl", metadata: `{"file_name":"train/0.png","label":"a","x":1}` + "\n" + `{"file_name":"test/0.png","label":"b","x":null}`, split: "test", want: "[1]a,b; x float64[] [NaN]"},
		{files: "a/0.png b/0.png metadata.csv", metadata: "file_name,x\nb\\0.png,5\n", want: "x int64[] [5]; label int64[] [1]a,b"},
		{files: "0.png metadata.csv", metadata: "file_name,x\n../0.png,5\n", want: "outside the folder"},
	} {
		files := map[string][]byte{}
		for name := range strings.FieldsSeq(c.files) {
			if files[name] = dot; strings.HasPrefix(name, "metadata") {
				files[name] = []byte(c.metadata)
			}
		}
		if got := read(t, filepath.Join(writeFolder(t, files), c.open), Decode(0, 0, 1), dataset.FromSplit(c.split)); !strings.Contains(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", c.files, got, c.want)
		}
	}
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	row := image.Rect(0, 0, 2, 1)
	mask := encoded(&image.Paletted{Pix: []byte{0, 2}, Stride: 2, Rect: row, Palette: color.Palette{color.Black, color.RGBA{128, 0, 0, 255}, color.RGBA{0, 128, 0, 255}}})
	photo := encoded(&image.NRGBA{Pix: []byte{9, 9, 9, 255, 9, 9, 9, 255}, Stride: 8, Rect: row})
	glyph := func(grey byte) []byte {
		return encoded(&image.NRGBA{Pix: []byte{grey, grey, grey, 255, 0, 0, 0, 0}, Stride: 8, Rect: row})
	}
	type files = map[string][]byte
	for name, c := range map[string]struct {
		files  files
		format Format
		want   string
	}{
		"a mask by name":   {files{"0.png": photo, "1.png": mask, "metadata.csv": []byte("file_name,mask_file_name\n0.png,1.png\n")}, Format{Height: 1, Width: 4}, "mask uint8[1 4 1] [0 0 2 2]"},
		"a mask by option": {files{"0.png": mask}, Format{Kind: Mask}, "image uint8[1 2 1] [0 2]"},
		"a palette":        {files{"0.png": mask, "1.png": photo}, Format{Channels: 1}, "[0 75 9 9]"},
		"16 bits":          {files{"0.png": encoded(&image.Gray16{Pix: []byte{0, 200, 1, 0}, Stride: 4, Rect: row})}, Format{Height: 1, Width: 1, Channels: 1}, "uint16[1 1 1] [228]"},
		"glyphs":           {files{"0.png": glyph(0), "1.png": glyph(255)}, Format{Channels: 1}, "[0 255 255 0]"},
		"another format":   {files{"0.png": photo, "1.jpg": []byte("GIF89a")}, Format{}, "SkipUnsupported"},
		"restarts":         {files{"0.jpg": must(os.ReadFile("testdata/restarts.jpg"))}, Format{}, "restart markers is unsupported"},
	} {
		if got := read(t, writeFolder(t, c.files), DecodeAs(c.format)); !strings.Contains(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/modes/all/*")) {
		f.Add(must(os.ReadFile(path)), uint8(4), uint8(30))
	}
	f.Fuzz(func(t *testing.T, data []byte, height, width uint8) {
		f := Format{int(height) + 1, int(width) + 1, 1 + 2*int(width%2), 8 << (height % 2), Kind(1 + height/2%2), Filter(1 + height%3), Fit(1 + width%3)}
		if err := f.decode(make([]byte, f.Height*f.Width*f.Channels*f.Bits/8), data); err != nil && !errors.Is(err, dataset.ErrCorrupt) && !errors.Is(err, dataset.ErrUnsupported) {
			t.Errorf("an error of no kind: %v", err)
		}
	})
}
