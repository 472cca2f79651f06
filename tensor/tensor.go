package tensor

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"unsafe"
)

var (
	// ErrShape is wrapped by errors about a shape that is impossible or does
	// not fit the data.
	ErrShape = errors.New("bad shape")
	// ErrDType is wrapped by errors about an unknown or mismatched type.
	ErrDType = errors.New("bad element type")
)

// Tensor is a typed, shaped view of contiguous elements. The zero Tensor has
// no type and no elements.
type Tensor struct {
	// Four words are the most that the compiler keeps in registers, which makes
	// a view several times cheaper.
	data   []byte
	layout *layout
}

// maxBytes is past the largest allocation that the Go runtime allows.
const maxBytes = min(math.MaxInt, 1<<47)

// ByteSize returns the bytes that a tensor of this type and shape occupies,
// without allocating them. It fails on a negative dimension or on overflow.
func ByteSize(dtype DType, shape ...int) (int, error) {
	size := dtype.Size()
	if size == 0 {
		return 0, fmt.Errorf("%w: %v", ErrDType, dtype)
	}
	empty := false
	for _, dim := range shape {
		switch {
		case dim < 0:
			return 0, fmt.Errorf("%w: %v has a negative dimension", ErrShape, slices.Clone(shape))
		case dim == 0:
			empty = true
		case size > maxBytes/dim:
			return 0, fmt.Errorf("%w: %v%v is too large", ErrShape, dtype, slices.Clone(shape))
		default:
			size *= dim
		}
	}
	if empty {
		return 0, nil
	}
	return size, nil
}

// New returns a tensor of zeros. With no shape it is a scalar.
func New(dtype DType, shape ...int) (Tensor, error) {
	size, err := ByteSize(dtype, shape...)
	if err != nil {
		return Tensor{}, err
	}
	return shaped(dtype, allocate(size), shape), nil
}

// FromSlice returns a tensor that shares values. With no shape it is a vector
// of len(values) elements; see [Scalar] for rank 0.
func FromSlice[T Element](values []T, shape ...int) (Tensor, error) {
	if len(shape) == 0 {
		return Vector(values), nil
	}
	return Vector(values).Reshape(shape...)
}

// Vector returns a tensor of rank 1 that shares values.
func Vector[T Element](values []T) Tensor {
	dtype := DTypeOf[T]()
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*dtype.Size())
	return Tensor{data, &vectorLayouts[dtype]}
}

// Scalar returns a tensor of rank 0 that holds value.
func Scalar[T Element](value T) Tensor { return Vector([]T{value}).Index(0) }

// FromBytes returns a tensor that shares data, which holds little-endian
// elements in row-major order. With no shape it is a scalar. The bytes of a
// Bool tensor must be 0 or 1.
//
// Misaligned data is shared on amd64 and arm64, and copied elsewhere.
func FromBytes(dtype DType, data []byte, shape ...int) (Tensor, error) {
	if err := checkSize(dtype, shape, len(data)); err != nil {
		return Tensor{}, err
	}
	if dtype == Bool {
		if i := slices.IndexFunc(data, func(b byte) bool { return b > 1 }); i >= 0 {
			return Tensor{}, fmt.Errorf("%w: bool element %d is %d, not 0 or 1", ErrDType, i, data[i])
		}
	}
	t := shaped(dtype, data[:len(data):len(data)], shape)
	const needsAlignment = runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64"
	if needsAlignment && uintptr(unsafe.Pointer(unsafe.SliceData(data)))%uintptr(dtype.Size()) != 0 {
		t = t.Clone()
	}
	return t, nil
}

// Must returns t, or panics if err is not nil. It is for shapes written in
// the program's source.
func Must(t Tensor, err error) Tensor {
	if err != nil {
		panic(err)
	}
	return t
}

// Values returns the elements of t without copying them. It fails unless T is
// their type; see [Tensor.To] for conversion.
func Values[T Element](t Tensor) ([]T, error) {
	if want := DTypeOf[T](); t.DType() != want {
		return nil, fmt.Errorf("%w: tensor holds %v, not %v", ErrDType, t.DType(), want)
	}
	return elements[T](t.data), nil
}

// MustValues is [Values] for a tensor whose type is known. It panics if T is
// not that type.
func MustValues[T Element](t Tensor) []T {
	values, err := Values[T](t)
	if err != nil {
		panic(err)
	}
	return values
}

// DType returns the type of the elements.
func (t Tensor) DType() DType { return t.form().dtype }

// Rank returns the number of dimensions, 0 for a scalar.
func (t Tensor) Rank() int {
	if t.form().entry == nil {
		return 0
	}
	return 1 + len(t.layout.inner)
}

// Dim returns the length of dimension i.
func (t Tensor) Dim(i int) int {
	if i < 0 || i >= t.Rank() {
		panic(fmt.Sprintf("tensor: %v has no dimension %d", t, i))
	}
	if i == 0 {
		return t.rows()
	}
	return t.layout.inner[i-1]
}

// Shape returns a copy of the dimensions. It is empty, not nil, for a scalar.
func (t Tensor) Shape() []int {
	if t.Rank() == 0 {
		return []int{}
	}
	return append([]int{t.rows()}, t.layout.inner...)
}

// Len returns the number of elements, over all dimensions.
func (t Tensor) Len() int {
	if len(t.data) == 0 {
		return 0
	}
	return len(t.data) / t.layout.dtype.Size()
}

// Bytes returns the memory of the elements without copying it.
func (t Tensor) Bytes() []byte { return t.data }

// Index returns a view of entry i of the first dimension, one rank lower.
func (t Tensor) Index(i int) Tensor {
	if i < 0 || i == math.MaxInt || !t.hasRows(i+1) {
		panic(fmt.Sprintf("tensor: index %d is out of range for %v", i, t))
	}
	stride := t.layout.stride
	return Tensor{t.data[i*stride : (i+1)*stride : (i+1)*stride], t.layout.entry}
}

// Slice returns a view of entries [from, to) of the first dimension.
func (t Tensor) Slice(from, to int) Tensor {
	if from < 0 || from > to || !t.hasRows(to) {
		panic(fmt.Sprintf("tensor: slice [%d:%d] is out of range for %v", from, to, t))
	}
	stride := t.layout.stride
	if stride == 0 && to-from != t.layout.emptyRows {
		shorter := *t.layout
		shorter.emptyRows, t.layout = to-from, &shorter
	}
	return Tensor{t.data[from*stride : to*stride : to*stride], t.layout}
}

// Reshape returns a view of the same elements with another shape.
func (t Tensor) Reshape(shape ...int) (Tensor, error) {
	if err := checkSize(t.DType(), shape, len(t.data)); err != nil {
		return Tensor{}, err
	}
	return shaped(t.DType(), t.data, shape), nil
}

// Clone returns a copy that shares no elements with t.
func (t Tensor) Clone() Tensor {
	data := allocate(len(t.data))
	copy(data, t.data)
	t.data = data
	return t
}

// SameShape reports whether t and u have the same dimensions.
func (t Tensor) SameShape(u Tensor) bool {
	if t.Rank() != u.Rank() || t.Rank() == 0 {
		return t.Rank() == u.Rank()
	}
	return slices.Equal(t.layout.inner, u.layout.inner) && t.rows() == u.rows()
}

// Equal reports whether t and u have the same type, shape and bits. So a NaN
// equals itself, and 0 does not equal -0.
func (t Tensor) Equal(u Tensor) bool {
	return t.DType() == u.DType() && t.SameShape(u) && bytes.Equal(t.data, u.data)
}

// String returns the type and shape, such as "float32[2 3]".
func (t Tensor) String() string { return fmt.Sprintf("%v%v", t.DType(), t.Shape()) }

func checkSize(dtype DType, shape []int, have int) error {
	size, err := ByteSize(dtype, shape...)
	if err == nil && size != have {
		err = fmt.Errorf("%w: %v%v takes %d bytes, but the data has %d", ErrShape, dtype, slices.Clone(shape), size, have)
	}
	return err
}

// allocate returns zeroed bytes that are aligned for every element type.
func allocate(size int) []byte {
	words := make([]uint64, (size+7)/8)
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), size)
}

func elements[T Element](data []byte) []T {
	if len(data) == 0 {
		return []T{}
	}
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}
