package benchmarks

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/tensor"
)

// Close is an option for [Check]. Two floats are close if they differ by at most atol + rtol times the
// larger magnitude. NaN is close to nothing, an infinity only to itself, and integers must be equal.
//
// It compares floats, slices, tensors and gonum's matrices at the speed of a loop, also in unexported fields.
// It panics if a tolerance is negative or not finite.
func Close(rtol, atol float64) cmp.Option {
	if !(rtol >= 0 && atol >= 0) || math.IsInf(rtol+atol, 0) {
		panic(fmt.Sprintf("benchmarks.Close(%v, %v): each tolerance must be finite, and 0 or more", rtol, atol))
	}
	return cmp.Options{
		cmp.Exporter(func(reflect.Type) bool { return true }),
		cmp.FilterValues(
			func(a, b any) bool { return isArray(a) && isArray(b) },
			cmp.Transformer(closeStep, func(value any) array { return array{tensorOf(value), rtol, atol} })),
		cmp.Comparer(func(a, b array) bool { return a.difference(b) == "" }),
	}
}

const closeStep = "Close"

// matrix is what gonum's matrices have.
type matrix interface {
	Dims() (rows, columns int)
	At(row, column int) float64
}

func isArray(value any) bool {
	v := reflect.ValueOf(value)
	switch {
	case !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil():
		return false
	case v.Type() == reflect.TypeFor[tensor.Tensor]() || isNumbers(v.Type()) || dtypeOf(v.Type()).IsFloat():
		return true
	}
	return v.Type().Implements(reflect.TypeFor[matrix]()) || reflect.PointerTo(v.Type()).Implements(reflect.TypeFor[matrix]())
}

func tensorOf(value any) tensor.Tensor {
	switch value := value.(type) {
	case tensor.Tensor:
		return value
	case matrix:
		rows, columns := value.Dims()
		values := make([]float64, rows*columns)
		for i := range values {
			values[i] = value.At(i/columns, i%columns)
		}
		return tensor.Must(tensor.FromSlice(values, rows, columns))
	}
	v := reflect.ValueOf(value)
	if isNumbers(v.Type()) {
		return viewOf(v)
	}
	one := reflect.Append(reflect.Zero(reflect.SliceOf(v.Type())), v)
	if isNumbers(one.Type()) {
		return viewOf(one).Index(0)
	}
	return tensorOf(one.Index(0).Addr().Interface()) // a matrix whose methods need its address
}

// array is a value that Close compares.
type array struct {
	values     tensor.Tensor
	rtol, atol float64
}

// difference says how got is not close to a, or is empty.
func (a array) difference(got array) string {
	want, have := a.values, got.values
	if want.DType() != have.DType() || !slices.Equal(want.Shape(), have.Shape()) {
		return fmt.Sprintf("it is %v, and should be %v", have, want)
	}
	var worst, count int
	switch dtype := want.DType(); {
	case dtype == 0:
	case dtype == tensor.Float64:
		worst, count = farthest(tensor.MustValues[float64](want), tensor.MustValues[float64](have), a.rtol, a.atol)
	case dtype.IsFloat():
		worst, count = farthest(float32sOf(want), float32sOf(have), a.rtol, a.atol)
	default:
		worst, count = firstUnequal(want.Bytes(), have.Bytes(), dtype.Size())
	}
	if count == 0 {
		return ""
	}
	index := make([]int, want.Rank())
	for i := range slices.Backward(index) {
		index[i], worst = worst%want.Dim(i), worst/want.Dim(i)
	}
	values := fmt.Sprintf("%v, and should be %v", elementAt(have, index), elementAt(want, index))
	if len(index) == 0 {
		return "it is " + values
	}
	return fmt.Sprintf("%d of %d elements differ; the worst, at %v, is %s", count, want.Len(), index, values)
}

func float32sOf(t tensor.Tensor) []float32 {
	if t.DType() != tensor.Float32 {
		t = tensor.Must(t.To(tensor.Float32))
	}
	return tensor.MustValues[float32](t)
}

func elementAt(t tensor.Tensor, index []int) any {
	for _, i := range index {
		t = t.Index(i)
	}
	switch dtype := t.DType(); {
	case dtype == tensor.Float64:
		return t.At()
	case dtype.IsFloat():
		return float32(t.At())
	case dtype == tensor.Uint64:
		return tensor.MustValues[uint64](t)[0]
	}
	return tensor.MustValues[int64](tensor.Must(t.To(tensor.Int64)))[0]
}

// farthest counts the pairs that are not close, and finds the one that is farthest past its tolerance.
func farthest[T float32 | float64](want, got []T, rtol, atol float64) (worst, count int) {
	most := 0.0
	for i, value := range want {
		a, b := float64(value), float64(got[i])
		off, allowed := math.Abs(a-b), atol+rtol*max(math.Abs(a), math.Abs(b))
		if a == b || off <= allowed && off <= math.MaxFloat64 {
			continue
		}
		excess := off - allowed
		if math.IsNaN(excess) {
			excess = math.Inf(1)
		}
		if count++; excess > most {
			worst, most = i, excess
		}
	}
	return worst, count
}

func firstUnequal(want, got []byte, size int) (first, count int) {
	if bytes.Equal(want, got) {
		return 0, 0
	}
	for at := len(want) - size; at >= 0; at -= size {
		if !bytes.Equal(want[at:at+size], got[at:at+size]) {
			first, count = at/size, count+1
		}
	}
	return first, count
}
