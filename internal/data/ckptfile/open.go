package ckptfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tensorbench/tensorbench/internal/data/safetensors"
	"github.com/tensorbench/tensorbench/tensor"
)

// Summary is everything in a file but its tensors' values.
type Summary struct {
	Manifest
	Foreign    bool // plain safetensors: no manifest and no checksums
	Compressed bool
	Metadata   map[string]string
	Tensors    []Tensor // in name order
	Size       int64
}

// Tensor describes one tensor as it is once loaded.
type Tensor struct {
	Name     string
	DType    tensor.DType
	Shape    []int
	Size     int
	Checksum string

	offset     int64
	storedSize int
}

// Lookup returns the tensor with this name.
func (s *Summary) Lookup(name string) (Tensor, bool) {
	i, ok := slices.BinarySearchFunc(s.Tensors, name, func(t Tensor, name string) int { return cmp.Compare(t.Name, name) })
	if !ok {
		return Tensor{}, false
	}
	return s.Tensors[i], true
}

// Checksum covers the tensors' names, types, shapes and values, and nothing else.
func (s *Summary) Checksum() string {
	if s.Foreign {
		return ""
	}
	var text []byte
	for _, t := range s.Tensors {
		text = fmt.Appendf(text, "%d %s %v %v %s\n", len(t.Name), t.Name, t.DType, t.Shape, t.Checksum)
	}
	return hexSum(xxh3.Hash(text))
}

// File is a checkpoint whose header has been verified.
type File struct {
	Summary
	r io.ReaderAt
}

// Open reads the header. Errors about the contents are a [*Damage] or wrap
// [ErrVersion]; others are those of r.
func Open(r io.ReaderAt, size int64) (*File, error) {
	h, err := safetensors.ReadHeader(r, size)
	if err != nil {
		return nil, asDamage("", err)
	}
	text, hasManifest := h.Metadata[manifestKey]
	_, hasSeal := h.Metadata[sealKey]
	f := &File{Summary{Foreign: !hasManifest && !hasSeal, Metadata: h.Metadata, Size: size}, r}
	var m storedManifest
	if !f.Foreign {
		if !isSealed(h.Raw) {
			return nil, damaged("", "the header does not match its checksum")
		}
		if m, err = decodeManifest(text); err != nil {
			return nil, err
		}
		if len(m.Tensors) != len(h.Entries) {
			return nil, damaged("", "the manifest lists %d tensors and the header %d", len(m.Tensors), len(h.Entries))
		}
		f.Manifest, f.Compressed = m.Manifest, m.Compression != ""
		delete(f.Metadata, manifestKey)
		delete(f.Metadata, sealKey)
	}
	for _, e := range h.Entries {
		stored, listed := m.Tensors[e.Name]
		if !listed && !f.Foreign {
			return nil, damaged(e.Name, "it is not in the manifest")
		}
		if e.OtherType != "" {
			return nil, damaged(e.Name, "no tensor has its type, %s; dataset.Open reads the others", e.OtherType)
		}
		t := Tensor{e.Name, e.DType, e.Shape, e.Size, stored.Checksum, e.Offset, e.Size}
		if f.Compressed {
			if err := t.setRealForm(stored); err != nil {
				return nil, damaged(e.Name, "%v", err)
			}
		}
		f.Tensors = append(f.Tensors, t)
	}
	slices.SortFunc(f.Tensors, func(a, b Tensor) int { return cmp.Compare(a.Name, b.Name) })
	return f, nil
}

// minFullFrame is less than zstd needs for a whole block: it takes at least 4
// bytes for each 128 KiB.
const minFullFrame = 32

func (t *Tensor) setRealForm(stored storedTensor) (err error) {
	t.Shape = append([]int{}, stored.Shape...)
	if t.DType, err = tensor.ParseDType(stored.DType); err != nil {
		return err
	}
	if t.Size, err = tensor.ByteSize(t.DType, t.Shape...); err != nil {
		return err
	}
	if t.Size/blockSize*minFullFrame > t.storedSize {
		return fmt.Errorf("%d stored bytes cannot expand to %d", t.storedSize, t.Size)
	}
	return nil
}

// asDamage tells a fault in the contents from a failure to read them.
func asDamage(tensor string, err error) error {
	if errors.Is(err, safetensors.ErrFormat) {
		return damaged(tensor, "%v", err)
	}
	return err
}
