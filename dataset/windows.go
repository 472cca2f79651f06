package dataset

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/npy"
	"github.com/tensorbench/tensorbench/tensor"
)

const tokensField = "tokens"

func (f *File) readTokens(data []byte, dtype tensor.DType) (err error) {
	var t tensor.Tensor
	switch {
	case npy.Matches(data):
		if t, err = npy.Parse(data); err == nil && (t.Rank() != 1 || t.DType() != dtype) {
			err = format.Unsupportedf("it holds %v, and not a vector of %v tokens", t, dtype)
		}
	case strings.EqualFold(filepath.Ext(f.Path), ".gz"):
		err = format.Unsupportedf("it is gzipped, and tokens are mapped; unpack it first")
	case len(data)%dtype.Size() != 0:
		err = format.Corruptf("its %d bytes are not a whole number of %v tokens", len(data), dtype)
	default:
		t, err = tensor.FromBytes(dtype, data, len(data)/dtype.Size())
	}
	f.Columns = []Column{{tokensField, t}}
	return err
}

// cutWindows replaces the samples, which are single tokens so far.
func (s *Source) cutWindows(settings *sourceSettings) error {
	var parts []Dataset
	longest := 0
	for _, shard := range s.shards {
		t := shard.Tensors[tokensField]
		parts, longest = append(parts, &windows{t, settings.window, settings.stride}), max(longest, t.Len())
	}
	if s.fields = parts[0].Fields(); longest < settings.window {
		return invalidf("%s has %d tokens, and no file has the %d of one window", s.Files[0], s.shards[0].Tensors[tokensField].Len(), settings.window)
	}
	return s.join(parts)
}

// windows are views of one vector, which may overlap.
type windows struct {
	tokens         tensor.Tensor
	length, stride int
}

func (w *windows) Len() int {
	if w.tokens.Len() < w.length {
		return 0
	}
	return (w.tokens.Len()-w.length)/w.stride + 1
}

func (w *windows) Fields() []Field {
	return []Field{{tokensField, w.tokens.DType(), []int{w.length}}}
}

func (w *windows) Read(_ context.Context, index int, dst []tensor.Tensor) error {
	if err := checkIndex(index, w.Len()); err != nil {
		return err
	}
	if len(dst) != 1 {
		return invalidf("%d tensors for 1 field", len(dst))
	}
	return tensor.Copy(dst[0], w.tokens.Slice(index*w.stride, index*w.stride+w.length))
}

func (w *windows) rows() rowFunc {
	data, size := w.tokens.Bytes(), w.tokens.DType().Size()
	step, length := w.stride*size, w.length*size
	return func(index int) []byte { return data[index*step:][:length] }
}
