// Package safetensors reads and writes the safetensors format: an 8-byte
// length, a JSON header of that length, then the bytes of each tensor.
//
// Errors do not name the file; callers add that.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/tensorbench/tensorbench/tensor"
)

// ErrFormat is wrapped by every error about a file's contents.
var ErrFormat = errors.New("invalid safetensors")

const (
	// MaxHeader is the longest JSON header, as in the reference implementation.
	MaxHeader = 100_000_000

	maxRank     = 64 // NumPy's limit
	prefixSize  = 8
	metadataKey = "__metadata__"
)

var dtypeNames = [...]string{
	tensor.Bool: "BOOL", tensor.Uint8: "U8", tensor.Int8: "I8",
	tensor.Uint16: "U16", tensor.Int16: "I16", tensor.Uint32: "U32", tensor.Int32: "I32",
	tensor.Uint64: "U64", tensor.Int64: "I64",
	tensor.Float8E4M3: "F8_E4M3", tensor.Float8E5M2: "F8_E5M2",
	tensor.Float16: "F16", tensor.BFloat16: "BF16", tensor.Float32: "F32", tensor.Float64: "F64",
}

var dtypeName = regexp.MustCompile(`^[A-Z][A-Z0-9_]{1,31}$`)

// Entry describes one tensor of a file.
type Entry struct {
	Name   string
	DType  tensor.DType
	Shape  []int
	Offset int64 // from the start of the file
	Size   int   // in bytes
	// OtherType is set instead of DType for a type that no tensor has, such as
	// F4 or C64. The format gains types from time to time.
	OtherType string
}

// Header is a checked table of contents: the entries tile the rest of the file.
type Header struct {
	Entries  []Entry // in file order; empty tensors at one offset are in name order
	Metadata map[string]string
	Raw      []byte // the file up to the first tensor
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...))
}

// ReadHeader reads the header of a file of the given size.
func ReadHeader(r io.ReaderAt, size int64) (*Header, error) {
	start := make([]byte, max(0, min(size, prefixSize+1)))
	if err := ReadFull(r, start, 0); err != nil {
		return nil, err
	}
	length, err := headerLength(start, size)
	if err != nil {
		return nil, err
	}
	raw := make([]byte, length)
	if err := ReadFull(r, raw, 0); err != nil {
		return nil, err
	}
	return parse(raw, size)
}

// ParseHeader reads the header of a whole file in memory. Raw shares file.
func ParseHeader(file []byte) (*Header, error) {
	length, err := headerLength(file, int64(len(file)))
	if err != nil {
		return nil, err
	}
	return parse(file[:length:length], int64(len(file)))
}

// headerLength returns the offset of the data, given the file's first 9 bytes.
func headerLength(start []byte, size int64) (int, error) {
	if size <= prefixSize {
		return 0, invalid("the file has only %d bytes", size)
	}
	length := binary.LittleEndian.Uint64(start)
	switch {
	case length > MaxHeader:
		return 0, invalid("header length %d is over the limit of %d%s", length, MaxHeader, guessFormat(start))
	case int64(length) > size-prefixSize:
		return 0, invalid("header length %d is past the end of the %d-byte file%s", length, size, guessFormat(start))
	case !slices.Contains([]byte("{ \t\r\n"), start[prefixSize]):
		return 0, invalid("the header is not a JSON object%s", guessFormat(start))
	}
	return prefixSize + int(length), nil
}

// guessFormat names the files that most often turn up under the wrong name.
func guessFormat(start []byte) string {
	for _, known := range [][2]string{
		{"version ", "a Git LFS pointer"},
		{"PK\x03\x04", "a zip file, as torch.save writes"},
		{"\x80\x02", "a Python pickle"},
		{"\x93NUMPY", "a NumPy file"},
		{"\x1f\x8b\x08", "a gzip file"},
		{"GGUF", "a GGUF file"},
		{"<!", "a web page"},
	} {
		if bytes.HasPrefix(start, []byte(known[0])) {
			return "; this looks like " + known[1]
		}
	}
	return ""
}

func parse(raw []byte, size int64) (*Header, error) {
	text := raw[prefixSize:]
	if !utf8.Valid(text) {
		return nil, invalid("the header is not UTF-8")
	}
	// Decoding by token finds repeated names, which a map would hide.
	dec := json.NewDecoder(bytes.NewReader(text))
	badJSON := func(err error) error {
		return invalid("header near byte %d: %v", prefixSize+dec.InputOffset(), err)
	}
	if token, err := dec.Token(); err != nil || token != json.Delim('{') {
		return nil, invalid("the header is not a JSON object")
	}
	h, seen := &Header{Raw: raw}, map[string]bool{}
	for dec.More() {
		token, err := dec.Token()
		if err != nil {
			return nil, badJSON(err)
		}
		name, _ := token.(string)
		if seen[name] {
			return nil, invalid("%q is in the header twice", name)
		}
		seen[name] = true
		if name == metadataKey {
			if err := dec.Decode(&h.Metadata); err != nil {
				return nil, invalid("%s must map strings to strings: %v", metadataKey, err)
			}
			continue
		}
		entry, err := decodeEntry(dec, int64(len(raw)), size)
		if err != nil {
			return nil, invalid("tensor %q: %v", name, err)
		}
		entry.Name = name
		h.Entries = append(h.Entries, entry)
	}
	if _, err := dec.Token(); err != nil {
		return nil, badJSON(err)
	}
	if _, err := dec.Token(); err != io.EOF {
		return nil, badJSON(errors.New("text after the JSON object"))
	}
	if err := h.checkTiling(size); err != nil {
		return nil, err
	}
	return h, nil
}

type jsonEntry struct {
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

func decodeEntry(dec *json.Decoder, dataStart, fileSize int64) (Entry, error) {
	var e jsonEntry
	if err := dec.Decode(&e); err != nil {
		return Entry{}, err
	}
	dtype := slices.Index(dtypeNames[:], e.DType)
	switch {
	case dtype <= 0 && !dtypeName.MatchString(e.DType):
		return Entry{}, fmt.Errorf("dtype %q is not one of %v", e.DType, dtypeNames[1:])
	case e.Shape == nil:
		return Entry{}, errors.New("no shape")
	case len(e.Shape) > maxRank:
		return Entry{}, fmt.Errorf("%d dimensions, over the limit of %d", len(e.Shape), maxRank)
	case len(e.Offsets) != 2:
		return Entry{}, fmt.Errorf("data_offsets has %d numbers, not 2", len(e.Offsets))
	}
	begin, end := e.Offsets[0], e.Offsets[1]
	entry := Entry{Shape: e.Shape, Offset: dataStart + begin, Size: int(end - begin), OtherType: e.DType}
	var err error
	if dtype > 0 {
		entry.DType, entry.OtherType = tensor.DType(dtype), ""
		entry.Size, err = tensor.ByteSize(entry.DType, e.Shape...)
	}
	switch {
	case err != nil:
		return Entry{}, err
	case begin < 0 || end < begin || end-begin != int64(entry.Size):
		return Entry{}, fmt.Errorf("%s%v takes %d bytes, but data_offsets is %v", e.DType, e.Shape, entry.Size, e.Offsets)
	case end > fileSize-dataStart:
		return Entry{}, fmt.Errorf("ends at data byte %d, but the file has only %d: it is cut short", end, fileSize-dataStart)
	}
	return entry, nil
}

// checkTiling refuses overlaps, so the tensors never take more than the file does.
func (h *Header) checkTiling(size int64) error {
	slices.SortFunc(h.Entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Size, b.Size), cmp.Compare(a.Name, b.Name))
	})
	next := int64(len(h.Raw))
	for i, e := range h.Entries {
		switch {
		case e.Offset < next:
			return invalid("tensor %q overlaps %q", e.Name, h.Entries[i-1].Name)
		case e.Offset > next:
			return invalid("%d bytes before tensor %q belong to no tensor", e.Offset-next, e.Name)
		}
		next += int64(e.Size)
	}
	if next != size {
		return invalid("the last %d bytes belong to no tensor", size-next)
	}
	return nil
}
