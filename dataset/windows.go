package dataset

import (
	"context"
	"encoding/binary"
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
	case headerType(data) != 0:
		t, err = tokensAfterHeader(data, dtype)
	case len(data)%dtype.Size() != 0:
		err = format.Corruptf("its %d bytes are not a whole number of %v tokens", len(data), dtype)
	default:
		t, err = tensor.FromBytes(dtype, data, len(data)/dtype.Size())
	}
	f.Columns = []Column{{tokensField, t}}
	return err
}

// The files of llm.c start with 256 int32: a magic number, a version and the count of tokens.
const tokenHeaderBytes = 1024

// headerType returns the type of the tokens that such a header gives, or 0.
func headerType(data []byte) tensor.DType {
	if len(data) < tokenHeaderBytes {
		return 0
	}
	magicAndVersion := [2]uint32{binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:])}
	return map[[2]uint32]tensor.DType{{20240520, 1}: tensor.Uint16, {20240801, 7}: tensor.Uint32}[magicAndVersion]
}

func tokensAfterHeader(data []byte, dtype tensor.DType) (tensor.Tensor, error) {
	if stored := headerType(data); stored.Size() != dtype.Size() {
		return tensor.Tensor{}, format.Unsupportedf("its llm.c header says that the tokens are %v, not %v", stored, dtype)
	}
	return format.Array(dtype, []int{int(binary.LittleEndian.Uint32(data[8:]))}, data[tokenHeaderBytes:], false)
}

// cutWindows replaces the samples, which are single tokens so far.
func (s *Source) cutWindows(settings *sourceSettings) error {
	var parts []Dataset
	longest := 0
	for _, shard := range s.shards {
		t, ok := shard.Tensors[tokensField]
		if !ok {
			continue // an empty file
		}
		parts, longest = append(parts, &windows{t, settings.window, settings.stride}), max(longest, t.Len())
	}
	if longest < settings.window {
		return invalidf("%s: the longest file has %d tokens, and one window has %d", s.Files[0], longest, settings.window)
	}
	s.fields = parts[0].Fields()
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
