package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/tensorbench/tensorbench/tensor"
)

// EncodeHeader returns the start of a file whose data follows in the order of
// entries; their Offset and Size are ignored. Spaces pad it to at least
// minSize bytes and to a multiple of 8.
func EncodeHeader(entries []Entry, metadata map[string]string, minSize int) ([]byte, error) {
	object := make(map[string]any, len(entries)+1)
	for key, value := range metadata {
		// encoding/json would silently replace the bad bytes.
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, fmt.Errorf("metadata %q is not UTF-8", key)
		}
		object[metadataKey] = metadata
	}
	var offset int64
	for _, e := range entries {
		if err := CheckName(e.Name); err != nil {
			return nil, err
		}
		size, err := tensor.ByteSize(e.DType, e.Shape...)
		switch {
		case err != nil:
			return nil, fmt.Errorf("tensor %q: %w", e.Name, err)
		case len(e.Shape) > maxRank:
			return nil, fmt.Errorf("tensor %q has %d dimensions, over the limit of %d", e.Name, len(e.Shape), maxRank)
		case object[e.Name] != nil:
			return nil, fmt.Errorf("two tensors are named %q", e.Name)
		}
		object[e.Name] = jsonEntry{dtypeNames[e.DType], append([]int{}, e.Shape...), []int64{offset, offset + int64(size)}}
		offset += int64(size)
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	length := (max(len(text), minSize-prefixSize) + 7) &^ 7
	if length > MaxHeader {
		return nil, fmt.Errorf("names and metadata take %d bytes, over the header's limit of %d", length, MaxHeader)
	}
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(length)), text, bytes.Repeat([]byte{' '}, length-len(text))), nil
}

// CheckName reports whether a tensor can be stored under this name.
func CheckName(name string) error {
	switch {
	case name == metadataKey:
		return fmt.Errorf("the name %q is reserved", name)
	case !utf8.ValidString(name):
		return fmt.Errorf("the name %q is not UTF-8", name)
	}
	return nil
}

// Layout returns entries for tensors, widest type first and then by name. That
// order leaves every tensor aligned for its type.
func Layout(tensors map[string]tensor.Tensor) []Entry {
	entries := make([]Entry, 0, len(tensors))
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		t := tensors[name]
		entries = append(entries, Entry{Name: name, DType: t.DType(), Shape: t.Shape(), Size: len(t.Bytes())})
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(b.DType.Size(), a.DType.Size()) })
	return entries
}

// Write writes a whole file without copying the tensors.
func Write(w io.Writer, tensors map[string]tensor.Tensor, metadata map[string]string) error {
	entries := Layout(tensors)
	header, err := EncodeHeader(entries, metadata, 0)
	if err == nil {
		_, err = w.Write(header)
	}
	for i := 0; err == nil && i < len(entries); i++ {
		_, err = w.Write(tensors[entries[i].Name].Bytes())
	}
	return err
}
