package safetensors

import (
	"errors"
	"io"

	"github.com/tensorbench/tensorbench/tensor"
)

// View returns the tensor without copying it. file is what [ParseHeader] was given.
func (e Entry) View(file []byte) (tensor.Tensor, error) {
	if e.Offset+int64(e.Size) > int64(len(file)) {
		return tensor.Tensor{}, invalid("tensor %q is past the end of the file", e.Name)
	}
	t, err := tensor.FromBytes(e.DType, file[e.Offset:][:e.Size], e.Shape...)
	if err != nil {
		return tensor.Tensor{}, invalid("tensor %q: %v", e.Name, err)
	}
	return t, nil
}

// ReadFull fills p from offset. A file that ends early gives [ErrFormat].
func ReadFull(r io.ReaderAt, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	n, err := r.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return invalid("the file ends before byte %d: it is cut short", offset+int64(len(p)))
	}
	return err
}
