package ckptfile

import (
	"context"
	"encoding/binary"
	"strings"
	"unsafe"

	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/internal/data/kernel/gradient"
	"github.com/tensorbench/tensorbench/internal/data/safetensors"
	"github.com/tensorbench/tensorbench/internal/sys/mmap"
	"github.com/tensorbench/tensorbench/tensor"
)

// A load of more than cacheBytes is taken not to stay in the cache.
const cacheBytes = 32 << 20

// mapper is a file that can be mapped.
type mapper interface{ Map() (*mmap.Region, error) }

// storedBlock says where one block of a tensor is in the file.
type storedBlock struct {
	tensor, index    int
	offset           int64
	size, storedSize int
}

// Load returns new tensors with the verified values of wanted.
func (f *File) Load(ctx context.Context, wanted ...Tensor) ([]tensor.Tensor, error) {
	blocks, err := f.locate(wanted)
	if err != nil {
		return nil, err
	}
	loaded := make([]tensor.Tensor, len(wanted))
	for i, t := range wanted {
		if loaded[i], err = unfilled(t); err != nil {
			return nil, err
		}
	}
	if err := f.read(ctx, wanted, blocks, loaded); err != nil {
		return nil, err
	}
	return loaded, nil
}

// unfilled returns a tensor whose bytes may be anything, since clearing them takes as long as the load.
func unfilled(t Tensor) (tensor.Tensor, error) {
	if t.Size < blockSize || t.DType == tensor.Bool {
		return tensor.New(t.DType, t.Shape...)
	}
	var b strings.Builder // the one way to memory that Go does not clear
	b.Grow(t.Size)
	b.WriteByte(0)
	data := unsafe.Slice(unsafe.StringData(b.String()), t.Size)
	mmap.AdviseHugePages(data) // else most of a load's time goes to page faults
	return tensor.FromBytes(t.DType, data, t.Shape...)
}

// Fill reads wanted into dst, which has the same types and shapes, and verifies
// it. With a nil dst it only verifies.
func (f *File) Fill(ctx context.Context, wanted []Tensor, dst []tensor.Tensor) error {
	blocks, err := f.locate(wanted)
	if err != nil {
		return err
	}
	return f.read(ctx, wanted, blocks, dst)
}

func (f *File) locate(wanted []Tensor) (blocks []storedBlock, _ error) {
	prefix := make([]byte, framePrefix)
	for i, t := range wanted {
		offset, end := t.offset, t.offset+int64(t.storedSize)
		for index := range blockCount(t.Size) {
			size := min(blockSize, t.Size-index*blockSize)
			storedSize := int64(size)
			if f.Compressed {
				if err := safetensors.ReadFull(f.r, prefix, offset); err != nil {
					return nil, asDamage(t.Name, err)
				}
				offset += framePrefix
				storedSize = int64(binary.LittleEndian.Uint32(prefix))
				if storedSize == 0 || storedSize > min(int64(size), end-offset) {
					return nil, damaged(t.Name, "block %d has the impossible length %d", index, storedSize)
				}
			}
			blocks = append(blocks, storedBlock{i, index, offset, size, int(storedSize)})
			offset += storedSize
		}
		if offset != end {
			return nil, damaged(t.Name, "%d bytes follow its last block", end-offset)
		}
	}
	return blocks, nil
}

func (f *File) read(ctx context.Context, wanted []Tensor, blocks []storedBlock, dst []tensor.Tensor) error {
	sums, total := make([]blockSums, len(wanted)), 0
	for i, t := range wanted {
		sums[i], total = newBlockSums(t.Size), total+t.Size
	}
	large := total > cacheBytes
	view := &mmap.Region{}
	if m, ok := f.r.(mapper); ok && large && !f.Compressed {
		view, _ = m.Map() // what cannot be mapped is read
		defer view.Close()
	}
	readers := make([]blockReader, min(fanout.Workers(len(blocks)), maxCodecs))
	err := fanout.Each(ctx, len(readers), len(blocks), func(worker, i int) error {
		r, b := &readers[worker], blocks[i]
		var to []byte
		if dst != nil {
			to = blockOf(dst[b.tensor].Bytes(), b.index)
		}
		// The copy comes first, so that fetching the block overlaps with storing it.
		take := func(block []byte) {
			if to != nil && large {
				gradient.StreamCopy(to, block)
			}
			if !f.Foreign {
				sums[b.tensor].set(b.index, block)
			}
		}
		if view.Data != nil && wanted[b.tensor].DType != tensor.Bool {
			block := view.Data[b.offset:][:b.size]
			defer mmap.Release(block)
			// A fault does not tell a short file from a failing disk. A read does.
			if !mmap.Faults(func() { take(block) }) {
				return nil
			}
		}
		block := to
		if to == nil || large {
			r.buffer = resize(r.buffer, b.size)
			block = r.buffer
		}
		if err := r.read(f, wanted[b.tensor], b, block); err != nil {
			return err
		}
		take(block)
		return nil
	})
	if err != nil || f.Foreign {
		return err
	}
	for i, t := range wanted {
		if got := sums[i].checksum(); got != t.Checksum {
			return damaged(t.Name, "its checksum is %s, but was %s when saved", got, t.Checksum)
		}
	}
	return nil
}

// blockReader holds one goroutine's buffers.
type blockReader struct {
	decompressor
	body, buffer []byte
}

func (r *blockReader) read(f *File, t Tensor, b storedBlock, block []byte) error {
	stored := block
	if b.storedSize < b.size {
		r.body = resize(r.body, b.size)
		stored = r.body[:b.storedSize]
	}
	if err := safetensors.ReadFull(f.r, stored, b.offset); err != nil {
		return asDamage(t.Name, err)
	}
	var err error
	if b.storedSize < b.size {
		err = r.expand(block, stored, t.DType.Size())
	}
	if err == nil && t.DType == tensor.Bool {
		_, err = tensor.FromBytes(tensor.Bool, block, len(block))
	}
	if err != nil {
		return damaged(t.Name, "block %d: %v", b.index, err)
	}
	return nil
}
