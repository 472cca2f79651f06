package tensor

import (
	"fmt"
	"strings"
)

// DType is the type of a tensor's elements. The zero DType is not valid.
// Store its name, not its number.
type DType uint8

// The element types.
const (
	Bool DType = iota + 1
	Uint8
	Int8
	Uint16
	Int16
	Uint32
	Int32
	Uint64
	Int64
	Float8E4M3
	Float8E5M2
	Float16
	BFloat16
	Float32
	Float64
)

var dtypes = [...]struct {
	name string
	size int
}{
	Bool:       {"bool", 1},
	Uint8:      {"uint8", 1},
	Int8:       {"int8", 1},
	Uint16:     {"uint16", 2},
	Int16:      {"int16", 2},
	Uint32:     {"uint32", 4},
	Int32:      {"int32", 4},
	Uint64:     {"uint64", 8},
	Int64:      {"int64", 8},
	Float8E4M3: {"float8_e4m3", 1},
	Float8E5M2: {"float8_e5m2", 1},
	Float16:    {"float16", 2},
	BFloat16:   {"bfloat16", 2},
	Float32:    {"float32", 4},
	Float64:    {"float64", 8},
}

// Size returns the bytes in one element, or 0 if d is not valid.
func (d DType) Size() int {
	if d > Float64 {
		return 0
	}
	return dtypes[d].size
}

// IsFloat reports whether d is a floating-point type.
func (d DType) IsFloat() bool { return Float8E4M3 <= d && d <= Float64 }

// String returns the name of d, such as "float32".
func (d DType) String() string {
	if d.Size() == 0 {
		return fmt.Sprintf("DType(%d)", uint8(d))
	}
	return dtypes[d].name
}

// ParseDType returns the type that [DType.String] gives this name.
func ParseDType(name string) (DType, error) {
	var known []string
	for d := Bool; d <= Float64; d++ {
		if d.String() == name {
			return d, nil
		}
		known = append(known, d.String())
	}
	return 0, fmt.Errorf("%w: %q is not one of %s", ErrDType, name, strings.Join(known, ", "))
}

// Element is the set of Go types that a tensor can hold.
type Element interface {
	bool | uint8 | int8 | uint16 | int16 | uint32 | int32 | uint64 | int64 |
		F8E4M3 | F8E5M2 | F16 | BF16 | float32 | float64
}

// DTypeOf returns the DType whose elements have the Go type T.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *bool:
		return Bool
	case *uint8:
		return Uint8
	case *int8:
		return Int8
	case *uint16:
		return Uint16
	case *int16:
		return Int16
	case *uint32:
		return Uint32
	case *int32:
		return Int32
	case *uint64:
		return Uint64
	case *int64:
		return Int64
	case *F8E4M3:
		return Float8E4M3
	case *F8E5M2:
		return Float8E5M2
	case *F16:
		return Float16
	case *BF16:
		return BFloat16
	case *float32:
		return Float32
	default:
		return Float64
	}
}
