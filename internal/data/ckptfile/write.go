package ckptfile

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/safetensors"
	"github.com/tensorbench/tensorbench/tensor"
)

// Draft is a checkpoint that has been checked and has yet to be written.
type Draft struct {
	// Data holds the bytes of each tensor. Until Write, they may be replaced
	// by copies.
	Data [][]byte

	manifest   storedManifest
	metadata   map[string]string
	entries    []safetensors.Entry // as they will be stored
	types      []tensor.DType      // as they are
	holdsNaN   atomic.Bool
	headerSize int
}

// NewDraft fails if the names, types or metadata cannot be stored.
func NewDraft(m Manifest, tensors map[string]tensor.Tensor, metadata map[string]string, compress bool) (*Draft, error) {
	for key := range metadata {
		if strings.HasPrefix(key, reservedPrefix) {
			return nil, fmt.Errorf("metadata key %q: the prefix %q is reserved", key, reservedPrefix)
		}
	}
	for name := range m.Metrics {
		if !utf8.ValidString(name) {
			return nil, fmt.Errorf("the metric name %q is not UTF-8", name)
		}
	}
	d := &Draft{
		manifest: storedManifest{Version: version, Manifest: m, Tensors: map[string]storedTensor{}},
		metadata: map[string]string{sealKey: blankSeal},
		entries:  safetensors.Layout(tensors),
	}
	maps.Copy(d.metadata, metadata)
	if compress {
		d.manifest.Compression = compression
	}
	for i, e := range d.entries {
		switch {
		case e.Name == "":
			return nil, fmt.Errorf("a %v tensor has an empty name", tensors[e.Name])
		case e.DType.Size() == 0:
			return nil, fmt.Errorf("tensor %q is the zero Tensor, which has no type", e.Name)
		}
		d.Data = append(d.Data, tensors[e.Name].Bytes())
		d.types = append(d.types, e.DType)
		stored := storedTensor{Checksum: blankSeal}
		if compress {
			stored.DType, stored.Shape = e.DType.String(), e.Shape
			d.entries[i].DType, d.entries[i].Shape = tensor.Uint8, []int{e.Size + framePrefix*blockCount(e.Size)}
		}
		d.manifest.Tensors[e.Name] = stored
	}
	// The header is written last, when the checksums are known. It cannot
	// outgrow this one, which has the greatest sizes that are possible.
	header, err := d.header()
	d.headerSize = len(header)
	return d, err
}

func (d *Draft) header() ([]byte, error) {
	text, err := json.Marshal(d.manifest)
	if err != nil {
		return nil, err
	}
	d.metadata[manifestKey] = string(text)
	header, err := safetensors.EncodeHeader(d.entries, d.metadata, d.headerSize)
	if err != nil {
		return nil, err
	}
	seal(header)
	return header, nil
}

// HoldsNaN reports whether Write has met one.
func (d *Draft) HoldsNaN() bool { return d.holdsNaN.Load() }

// Write writes the file, once, and describes it.
func (d *Draft) Write(ctx context.Context, w io.WriterAt) (*Summary, error) {
	type block struct{ tensor, index int }
	var blocks []block
	sums := make([]blockSums, len(d.Data))
	size := int64(d.headerSize)
	for t, data := range d.Data {
		size += int64(len(data))
		sums[t] = newBlockSums(len(data))
		for i := range blockCount(len(data)) {
			blocks = append(blocks, block{t, i})
		}
	}

	compress := d.manifest.Compression != ""
	if file, ok := w.(interface{ Reserve(size int64) }); ok && !compress {
		file.Reserve(size)
	}

	// A batch of blocks is prepared on all cores, then written in order.
	compressors := make([]compressor, min(fanout.Workers(len(blocks)), maxCodecs))
	frames := make([][]byte, 2*len(compressors))
	storedSizes := make([]int, len(d.Data))
	offset := int64(d.headerSize)
	for batch := range slices.Chunk(blocks, len(frames)) {
		err := fanout.Each(ctx, len(compressors), len(batch), func(worker, i int) (err error) {
			b := batch[i]
			data := blockOf(d.Data[b.tensor], b.index)
			sums[b.tensor].set(b.index, data)
			if HoldsNaN(d.types[b.tensor], data) {
				d.holdsNaN.Store(true)
			}
			if compress {
				data, err = compressors[worker].frame(frames[i], data, d.types[b.tensor].Size())
			}
			frames[i] = data
			return err
		})
		if err != nil {
			return nil, err
		}
		for i, b := range batch {
			if _, err := w.WriteAt(frames[i], offset); err != nil {
				return nil, err
			}
			offset += int64(len(frames[i]))
			storedSizes[b.tensor] += len(frames[i])
		}
	}

	for t, e := range d.entries {
		stored := d.manifest.Tensors[e.Name]
		stored.Checksum = sums[t].checksum()
		d.manifest.Tensors[e.Name] = stored
		if compress {
			e.Shape[0] = storedSizes[t]
		}
	}
	header, err := d.header()
	if err != nil {
		return nil, err
	}
	if _, err := w.WriteAt(header, 0); err != nil {
		return nil, err
	}
	// Parsing the header back proves, before the commit, that it will load.
	f, err := Open(strings.NewReader(string(header)), offset)
	if err != nil {
		return nil, err
	}
	return &f.Summary, nil
}
