package benchmarks

import (
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/tensorbench/tensorbench/tensor"
)

var (
	minifloats = map[reflect.Type]tensor.DType{
		reflect.TypeFor[tensor.F16](): tensor.Float16, reflect.TypeFor[tensor.BF16](): tensor.BFloat16,
		reflect.TypeFor[tensor.F8E4M3](): tensor.Float8E4M3, reflect.TypeFor[tensor.F8E5M2](): tensor.Float8E5M2,
	}
	kinds = map[reflect.Kind]tensor.DType{
		reflect.Float32: tensor.Float32, reflect.Float64: tensor.Float64,
		reflect.Int8: tensor.Int8, reflect.Int16: tensor.Int16, reflect.Int32: tensor.Int32, reflect.Int64: tensor.Int64,
		reflect.Uint8: tensor.Uint8, reflect.Uint16: tensor.Uint16, reflect.Uint32: tensor.Uint32, reflect.Uint64: tensor.Uint64,
		reflect.Int: map[int]tensor.DType{4: tensor.Int32, 8: tensor.Int64}[int(unsafe.Sizeof(0))],
	}
)

// dtypeOf returns 0 for a type that is no number.
func dtypeOf(t reflect.Type) tensor.DType {
	if dtype, ok := minifloats[t]; ok {
		return dtype
	}
	return kinds[t.Kind()]
}

func isNumbers(t reflect.Type) bool { return t.Kind() == reflect.Slice && dtypeOf(t.Elem()) != 0 }

// viewOf shares the memory of a slice of numbers.
func viewOf(slice reflect.Value) tensor.Tensor {
	dtype := dtypeOf(slice.Type().Elem())
	return tensor.Must(tensor.FromBytes(dtype, unsafe.Slice((*byte)(slice.UnsafePointer()), slice.Len()*dtype.Size()), slice.Len()))
}

// floatsIn returns the slices and tensors of floats that an input holds. It looks at a bounded part of a large one.
func floatsIn[In any](in In) (found []tensor.Tensor) {
	const mostValues, mostElements = 1000, 32
	queue := []reflect.Value{reflect.ValueOf(&in).Elem()}
	for i := 0; i < min(len(queue), mostValues); i++ {
		switch v := queue[i]; {
		case !v.IsValid():
		case v.Type() == reflect.TypeFor[tensor.Tensor]() && v.CanAddr():
			found = append(found, *(*tensor.Tensor)(v.Addr().UnsafePointer()))
		case isNumbers(v.Type()):
			found = append(found, viewOf(v))
		case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
			queue = append(queue, v.Elem())
		case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
			for j := range min(v.Len(), mostElements) {
				queue = append(queue, v.Index(j))
			}
		case v.Kind() == reflect.Struct && !isShared(v.Type()):
			for _, field := range v.Fields() {
				queue = append(queue, field)
			}
		}
	}
	return slices.DeleteFunc(found, func(t tensor.Tensor) bool { return !t.DType().IsFloat() })
}

// isShared reports whether a struct has a lock or a channel. Another goroutine may be writing to it.
func isShared(t reflect.Type) bool {
	for field := range t.Fields() {
		if path := field.Type.PkgPath(); path == "sync" || path == "sync/atomic" || field.Type.Kind() == reflect.Chan {
			return true
		}
	}
	return false
}

// denormalShare returns the largest share of denormal numbers in any of the arrays, from a sample of each.
func denormalShare(arrays []tensor.Tensor) (share float64) {
	for _, t := range arrays {
		switch t.DType() {
		case tensor.Float32:
			share = max(share, shareBelow(tensor.MustValues[float32](t), 0x1p-126))
		case tensor.Float64:
			share = max(share, shareBelow(tensor.MustValues[float64](t), 0x1p-1022))
		}
	}
	return share
}

func shareBelow[T float32 | float64](values []T, least float64) float64 {
	const sample = 512
	below, seen := 0.0, 0.0
	for i := 0; i < len(values); i += len(values)/sample | 1 {
		if seen++; values[i] != 0 && math.Abs(float64(values[i])) < least {
			below++
		}
	}
	return below / max(seen, 1)
}
