package dataset

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/tensorbench/tensorbench/tensor"
)

// Batch is a run of samples, stacked along a new first dimension.
//
// The loader owns its memory. The caller may read and write it until the loop
// body ends, after which it is refilled. Use [Batch.Clone] to keep it longer.
type Batch struct {
	Tensors []tensor.Tensor // one for each of [Loader.Fields]
	Indices []int           // of the samples in the dataset
	Epoch   int             // counted from 0
	Number  int             // within the epoch, counted from 0

	names []string
}

// Len returns the number of samples.
func (b Batch) Len() int { return len(b.Indices) }

// Field returns the tensor of the named field. It panics if there is none.
func (b Batch) Field(name string) tensor.Tensor {
	i := slices.Index(b.names, name)
	if i < 0 {
		panic(fmt.Sprintf("dataset: the batch has no field %q, only %q", name, b.names))
	}
	return b.Tensors[i]
}

// Clone returns a copy that the caller owns.
func (b Batch) Clone() Batch {
	b.Indices, b.Tensors = slices.Clone(b.Indices), slices.Clone(b.Tensors)
	for i, t := range b.Tensors {
		b.Tensors[i] = t.Clone()
	}
	return b
}

// buffer is the reused memory behind a batch.
type buffer struct {
	tensors []tensor.Tensor // at the full batch size
	views   []tensor.Tensor // what the caller gets
	indices []int
	err     error
	skipped []*SampleError           // left out of indices
	trimmed map[[2]int]tensor.Tensor // by field and width
	filler  *filler                  // the last to write it, whose cache may still hold it
}

func newBuffer(p *plan, batchSize int) (*buffer, error) {
	b := &buffer{views: make([]tensor.Tensor, len(p.chains)), trimmed: map[[2]int]tensor.Tensor{}}
	for _, c := range p.chains {
		t, err := c.output().rows(batchSize)
		if err != nil {
			return nil, err
		}
		b.tensors = append(b.tensors, t)
	}
	b.indices = make([]int, batchSize)
	return b, nil
}

func (b *buffer) bytes() int { return totalBytes(b.tensors) + bits.UintSize/8*cap(b.indices) }

func totalBytes(tensors []tensor.Tensor) int {
	total := 0
	for _, t := range tensors {
		total += len(t.Bytes())
	}
	return total
}
