// Package npy reads NumPy's .npy and .npz files from memory, sharing the
// elements where their layout allows.
//
// Package dataset gives it the mapped file, which must outlive the tensors. Pickled objects are never read.
package npy

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

const magic = "\x93NUMPY"

var dtypes = map[string]tensor.DType{
	"b1": tensor.Bool,
	"u1": tensor.Uint8, "u2": tensor.Uint16, "u4": tensor.Uint32, "u8": tensor.Uint64,
	"i1": tensor.Int8, "i2": tensor.Int16, "i4": tensor.Int32, "i8": tensor.Int64,
	"f2": tensor.Float16, "f4": tensor.Float32, "f8": tensor.Float64,
}

var otherKinds = map[byte]string{
	'c': "complex numbers", 'U': "text", 'S': "text", 'M': "dates", 'm': "durations", 'V': "raw records",
}

// Matches reports whether file starts as a .npy file does.
func Matches(file []byte) bool { return bytes.HasPrefix(file, []byte(magic)) }

// Parse returns the array in a .npy file, in row-major order.
func Parse(file []byte) (tensor.Tensor, error) {
	text, data, err := split(file)
	if err != nil {
		return tensor.Tensor{}, err
	}
	h, err := parseHeader(string(text))
	if err != nil {
		return tensor.Tensor{}, err
	}
	dtype, err := elementType(h.descr)
	if err != nil {
		return tensor.Tensor{}, err
	}
	if size, err := tensor.ByteSize(dtype, h.shape...); err == nil && size < len(data) && Matches(data[size:]) {
		return tensor.Tensor{}, format.Unsupportedf("several arrays were saved to it one after another; save them with numpy.savez")
	}
	t, err := format.Array(dtype, h.shape, data, strings.HasPrefix(h.descr, ">"))
	if err == nil && h.columnMajor {
		t = toRowMajor(t)
	}
	return t, err
}

func split(file []byte) (header, data []byte, err error) {
	if !Matches(file) {
		return nil, nil, format.Corruptf("not a .npy file: it starts with %q", file[:min(len(magic), len(file))])
	}
	if len(file) < 12 {
		return nil, nil, format.Corruptf("truncated: the file ends after %d bytes", len(file))
	}
	length, rest := uint64(binary.LittleEndian.Uint16(file[8:])), file[10:]
	switch version := file[len(magic)]; version {
	case 1:
	case 2, 3:
		length, rest = uint64(binary.LittleEndian.Uint32(file[8:])), file[12:]
	default:
		return nil, nil, format.Unsupportedf("version %d of the .npy format is unknown", version)
	}
	if length > uint64(len(rest)) {
		return nil, nil, format.Corruptf("truncated: the header claims %d bytes, but only %d follow", length, len(rest))
	}
	if length > maxHeader {
		return nil, nil, format.Corruptf("the header claims %d bytes; the limit is %d", length, maxHeader)
	}
	return rest[:length], rest[length:], nil
}

func elementType(descr string) (tensor.DType, error) {
	code := strings.TrimLeft(descr, "<>|=")
	switch {
	case dtypes[code] != 0:
		return dtypes[code], nil
	case code == "":
		return 0, format.Corruptf("header: the element type is empty")
	case code[0] == 'O':
		return 0, format.Unsupportedf("the array holds pickled Python objects, which are never loaded; save it with a numeric dtype")
	case otherKinds[code[0]] != "":
		return 0, format.Unsupportedf("the array holds %s (%.20q), which a tensor cannot", otherKinds[code[0]], descr)
	}
	return 0, format.Unsupportedf("no tensor has the element type %.20q", descr)
}

// toRowMajor reorders elements whose first index varies fastest.
func toRowMajor(t tensor.Tensor) tensor.Tensor {
	dims := slices.DeleteFunc(t.Shape(), func(dim int) bool { return dim == 1 })
	if len(dims) < 2 || t.Len() == 0 {
		return t
	}
	out, size := t.Clone(), t.DType().Size()
	dst, src := out.Bytes(), t.Bytes()
	var walk func(dims []int, offset, stride int)
	walk = func(dims []int, offset, stride int) {
		for i := range dims[0] {
			if at := offset + i*stride; len(dims) > 1 {
				walk(dims[1:], at, stride*dims[0])
			} else {
				dst = dst[copy(dst, src[at:at+size]):]
			}
		}
	}
	walk(dims, 0, size)
	return out
}
