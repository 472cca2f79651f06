package dataset

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/csv"
	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/idx"
	"github.com/tensorbench/tensorbench/internal/data/npy"
	"github.com/tensorbench/tensorbench/internal/data/safetensors"
	"github.com/tensorbench/tensorbench/internal/sys/mmap"
	"github.com/tensorbench/tensorbench/tensor"
)

// Open reads a .npy, .npz, .safetensors, IDX, CSV or TSV file, plain or
// gzipped. It goes by the contents first and the name second. For Parquet, see
// package parquet.
//
// A model in several safetensors files opens through its index, or its folder.
//
// Arrays that are stored uncompressed, row-major and little-endian are mapped
// into memory, so they may be larger than it. All else is read at once.
func Open(ctx context.Context, path string, opts ...FileOption) (*File, error) {
	options, err := csvOptions(opts)
	if info, statErr := os.Stat(path); err == nil && statErr == nil && info.IsDir() {
		path, err = modelIn(path)
	}
	if err != nil {
		return nil, err
	}
	return openFile(path, func(f *File, data []byte) error {
		if indexName.MatchString(path) {
			return f.readIndex(ctx, data)
		}
		err := f.read(ctx, data, &reading{Options: options})
		for _, c := range f.index {
			f.Notes = append(f.Notes, format.AsideNote(c.Name, format.RowIndex))
		}
		return err
	})
}

func openFile(path string, read func(f *File, data []byte) error) (*File, error) {
	region, err := mmap.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, regions: []*mmap.Region{region}}
	if err := format.CatchFault(func() error { return read(f, region.Data) }); err != nil {
		_ = f.unmap()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// reading is the options of a table, and the columns of text that they have asked for.
type reading struct {
	csv.Options
	text  []*format.Text
	order []string // of all columns
}

func unpacked(ctx context.Context, data []byte) (_ []byte, compressed bool, err error) {
	// The length that starts a safetensors file can look like any magic number.
	if compressed = len(data) > 0 && strings.HasPrefix("\x1f\x8b\x08", string(data[:min(3, len(data))])) && !isSafetensors(data); compressed {
		data, err = format.Gunzip(ctx, data)
	}
	return data, compressed, err
}

func (f *File) read(ctx context.Context, data []byte, table *reading) error {
	data, compressed, err := unpacked(ctx, data)
	if err != nil {
		return err
	}
	name, err := detectFormat(data, f.Path)
	if err == nil {
		err = f.readAs(ctx, name, data, table)
	}
	if err == nil && (compressed || name == "csv") { // nothing refers to the file any more
		return f.unmap()
	}
	return err
}

func (f *File) readAs(ctx context.Context, name string, data []byte, table *reading) (err error) {
	var contents *format.Contents
	switch f.Format = name; name {
	case "npy":
		contents, err = lone(npy.Parse(data))
	case "idx":
		contents, err = lone(idx.Parse(data))
	case "npz":
		contents, err = npy.ParseArchive(ctx, data)
	case "safetensors":
		contents, f.Metadata, err = parseSafetensors(data)
	default:
		if contents, err = csv.Parse(ctx, data, table.Options); err == nil {
			table.text, table.order = contents.Text, contents.Order
		}
	}
	if err != nil {
		return err
	}
	for _, c := range contents.Columns {
		f.Columns = append(f.Columns, Column(c))
	}
	for _, c := range contents.Index {
		f.index = append(f.index, Column(c))
	}
	for _, s := range contents.Skipped {
		f.Skipped = append(f.Skipped, Skipped(s))
	}
	f.Notes = contents.Notes
	return nil
}

// foreignFormats are known by their first bytes, so as to say what to do.
var foreignFormats = []struct{ magic, advice string }{
	{"\x80\x02", pickled}, {"\x80\x03", pickled}, {"\x80\x04", pickled}, {"\x80\x05", pickled},
	{"\x89HDF", "an HDF5 file; save its arrays as .npy or .safetensors"},
	{"ARROW1", "an Arrow file; save it as Parquet"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
	{"\xfd7zXZ", "compressed with xz; unpack it first"},
	{"\x89PNG", image}, {"\xff\xd8\xff", image},
	{"version https://git-lfs", "a Git LFS pointer, not the data; run git lfs pull"},
}

var errParquet = format.Unsupportedf("a Parquet file; open it with package dataset/parquet")

const image = "an image; put images in a folder for each class, and open that with OpenSource"

const pickled = "pickled data, which is never loaded; save the arrays as .npy or .safetensors"

func detectFormat(data []byte, path string) (string, error) {
	switch {
	case len(data) == 0:
		return "", format.Corruptf("the file is empty")
	case npy.Matches(data):
		return "npy", nil
	case isSafetensors(data):
		return "safetensors", nil
	case npy.MatchesArchive(data):
		return "npz", nil
	case idx.Matches(data):
		return "idx", nil
	}
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".gz")
	extension := strings.TrimPrefix(filepath.Ext(name), ".")
	if bytes.HasPrefix(data, []byte("PAR1")) && extension != "csv" && extension != "tsv" { // whose first column may be called PAR1
		return "", errParquet
	}
	for _, foreign := range foreignFormats {
		if bytes.HasPrefix(data, []byte(foreign.magic)) {
			return "", format.Unsupportedf("%s", foreign.advice)
		}
	}
	// A damaged file gets its own reader's error, rather than being read as text.
	switch extension {
	case "npy", "npz", "safetensors", "idx":
		return extension, nil
	case "pkl", "pickle":
		return "", format.Unsupportedf(pickled)
	case "jsonl", "ndjson", "json":
		return "", format.Unsupportedf("JSON lines are read by OpenSource, and by tensorbench data inspect and bench")
	case "xml", "html":
		return "", format.Unsupportedf("%s is not read; save the table as CSV or Parquet", strings.ToUpper(extension))
	}
	if strings.HasSuffix(name, "-ubyte") {
		return "idx", nil
	}
	head, err := format.UTF8(data[:min(len(data), 4096)])
	isBinary := err != nil || slices.ContainsFunc(head, func(c byte) bool { return c < '\t' || '\x0e' <= c && c < '\x1a' })
	if isBinary && extension != "csv" && extension != "tsv" {
		return "", format.Unsupportedf("unknown format: it is not text, nor .npy, .npz, .safetensors, IDX or Parquet; it starts with %q", data[:min(len(data), 8)])
	}
	return "csv", nil
}

func isSafetensors(data []byte) bool {
	return len(data) > 8 && data[8] == '{' && binary.LittleEndian.Uint64(data) <= min(safetensors.MaxHeader, uint64(len(data)))
}

func lone(t tensor.Tensor, err error) (*format.Contents, error) {
	return &format.Contents{Columns: []format.Column{{Name: "data", Tensor: t}}}, err
}

func parseSafetensors(data []byte) (*format.Contents, map[string]string, error) {
	header, err := safetensors.ParseHeader(data)
	if err != nil {
		return nil, nil, format.Corruptf("%v", err)
	}
	contents := new(format.Contents)
	for _, entry := range header.Entries {
		if entry.OtherType != "" {
			contents.Skipped = append(contents.Skipped, format.Skipped{Name: entry.Name, Reason: "no tensor has the element type " + entry.OtherType})
			continue
		}
		t, err := entry.View(data)
		if err != nil {
			return nil, nil, format.Corruptf("%v", err)
		}
		contents.Columns = append(contents.Columns, format.Column{Name: entry.Name, Tensor: t})
	}
	return contents, header.Metadata, nil
}
