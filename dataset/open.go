package dataset

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"path/filepath"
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
// Arrays that are stored uncompressed, row-major and little-endian are mapped
// into memory, so they may be larger than it. All else is read at once.
func Open(ctx context.Context, path string, opts ...FileOption) (*File, error) {
	var options csv.Options
	for _, opt := range opts {
		if opt.apply == nil {
			continue
		}
		if err := opt.apply(&options); err != nil {
			return nil, err
		}
	}
	region, err := mmap.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, mapping: region}
	if err := format.CatchFault(func() error { return f.read(ctx, region.Data, options) }); err != nil {
		region.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) read(ctx context.Context, data []byte, options csv.Options) (err error) {
	// The length that starts a safetensors file can look like any magic number.
	compressed := len(data) > 0 && strings.HasPrefix("\x1f\x8b\x08", string(data[:min(3, len(data))])) && !isSafetensors(data)
	if compressed {
		if data, err = format.Gunzip(ctx, data); err != nil {
			return err
		}
	}
	if f.Format, err = detectFormat(data, f.Path); err != nil {
		return err
	}
	var contents *format.Contents
	switch f.Format {
	case "npy":
		contents, err = lone(npy.Parse(data))
	case "idx":
		contents, err = lone(idx.Parse(data))
	case "npz":
		contents, err = npy.ParseArchive(ctx, data)
	case "safetensors":
		contents, f.Metadata, err = parseSafetensors(data)
	default:
		contents, err = csv.Parse(ctx, data, options)
	}
	if err != nil {
		return err
	}
	for _, c := range contents.Columns {
		f.Columns = append(f.Columns, Column(c))
	}
	for _, s := range contents.Skipped {
		f.Skipped = append(f.Skipped, Skipped(s))
	}
	f.Notes = contents.Notes
	if compressed || f.Format == "csv" { // nothing refers to the file any more
		return f.mapping.Close()
	}
	return nil
}

// foreignFormats are known by their first bytes, so as to say what to do.
var foreignFormats = []struct{ magic, advice string }{
	{"PAR1", "a Parquet file; open it with package dataset/parquet"},
	{"\x80\x02", pickled}, {"\x80\x03", pickled}, {"\x80\x04", pickled}, {"\x80\x05", pickled},
	{"\x89HDF", "an HDF5 file; save its arrays as .npy or .safetensors"},
	{"ARROW1", "an Arrow file; save it as Parquet"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
	{"\xfd7zXZ", "compressed with xz; unpack it first"},
	{"version https://git-lfs", "a Git LFS pointer, not the data; run git lfs pull"},
}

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
	for _, foreign := range foreignFormats {
		text := extension == "csv" || extension == "tsv" // whose first column may be called PAR1
		if bytes.HasPrefix(data, []byte(foreign.magic)) && (!text || foreign.magic != "PAR1") {
			return "", format.Unsupportedf("%s", foreign.advice)
		}
	}
	// A damaged file gets its own reader's error, rather than being read as text.
	switch extension {
	case "npy", "npz", "safetensors", "idx":
		return extension, nil
	case "pkl", "pickle":
		return "", format.Unsupportedf(pickled)
	case "json", "jsonl", "xml", "html":
		return "", format.Unsupportedf("%s is not read; save the table as CSV or Parquet", strings.ToUpper(extension))
	}
	if strings.HasSuffix(name, "-ubyte") {
		return "idx", nil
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
