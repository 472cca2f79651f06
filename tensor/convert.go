package tensor

import (
	"fmt"
	"math"
)

// To returns a copy of t whose elements are converted to dtype by the rules
// of [Copy].
func (t Tensor) To(dtype DType) (Tensor, error) {
	converted, err := New(dtype, t.Shape()...)
	if err == nil {
		err = Copy(converted, t)
	}
	if err != nil {
		return Tensor{}, err
	}
	return converted, nil
}

// Copy stores the elements of src in dst, which must have the same shape and,
// if its type differs, must not overlap src. It does not allocate.
//
// Conversion to a float rounds to nearest, ties to even. Conversion to an
// integer drops the fraction and stops at the ends of the type's range; NaN
// gives 0. Conversion to Bool gives true for anything but zero.
func Copy(dst, src Tensor) error {
	if dst.DType() == 0 || src.DType() == 0 {
		return fmt.Errorf("%w: cannot copy to or from the zero Tensor", ErrDType)
	}
	if !dst.SameShape(src) {
		return fmt.Errorf("%w: cannot copy %v to %v", ErrShape, src, dst)
	}
	if dst.DType() == src.DType() {
		copy(dst.data, src.data)
		return nil
	}
	if copyHalves(dst, src) {
		return nil
	}
	switch src.DType() {
	case Bool, Uint8:
		store(dst.DType(), dst.data, src.data)
	case Int8:
		store(dst.DType(), dst.data, elements[int8](src.data))
	case Uint16:
		store(dst.DType(), dst.data, elements[uint16](src.data))
	case Int16:
		store(dst.DType(), dst.data, elements[int16](src.data))
	case Uint32:
		store(dst.DType(), dst.data, elements[uint32](src.data))
	case Int32:
		store(dst.DType(), dst.data, elements[int32](src.data))
	case Uint64:
		store(dst.DType(), dst.data, elements[uint64](src.data))
	case Int64:
		store(dst.DType(), dst.data, elements[int64](src.data))
	case Float32:
		store(dst.DType(), dst.data, elements[float32](src.data))
	case Float64:
		store(dst.DType(), dst.data, elements[float64](src.data))
	default:
		storeMinifloats(dst, src)
	}
	return nil
}

// At returns the element at the given index, one number a dimension, as a
// float64. It is meant for inspection; loops should use [Values].
func (t Tensor) At(index ...int) float64 {
	if len(index) != t.Rank() {
		panic(fmt.Sprintf("tensor: %d indices for %v", len(index), t))
	}
	for _, i := range index {
		t = t.Index(i)
	}
	value := Scalar(0.0)
	return elements[float64](Must(value, Copy(value, t)).data)[0]
}

type integer interface {
	uint8 | int8 | uint16 | int16 | uint32 | int32 | uint64 | int64
}

type number interface{ integer | float32 | float64 }

// storeMinifloats goes through float32, which holds every smaller float.
func storeMinifloats(dst, src Tensor) {
	if dst.DType() == Float32 {
		widen(elements[float32](dst.data), src.DType(), src.data)
		return
	}
	var block [256]float32
	for done, total := 0, src.Len(); done < total; done += len(block) {
		wide := block[:min(len(block), total-done)]
		widen(wide, src.DType(), src.data[done*src.DType().Size():])
		store(dst.DType(), dst.data[done*dst.DType().Size():], wide)
	}
}

func widen(dst []float32, dtype DType, src []byte) {
	switch dtype {
	case Float8E4M3:
		for i, v := range src[:len(dst)] {
			dst[i] = F8E4M3(v).Float32()
		}
	case Float8E5M2:
		for i, v := range src[:len(dst)] {
			dst[i] = F8E5M2(v).Float32()
		}
	case Float16:
		for i, v := range elements[F16](src)[:len(dst)] {
			dst[i] = v.Float32()
		}
	case BFloat16:
		for i, v := range elements[BF16](src)[:len(dst)] {
			dst[i] = v.Float32()
		}
	}
}

func store[S number](dtype DType, dst []byte, src []S) {
	switch dtype {
	case Bool:
		flags := elements[bool](dst)
		for i, v := range src {
			flags[i] = v != 0
		}
	case Uint8:
		saturate(dst, src, 0, math.MaxUint8)
	case Int8:
		saturate(elements[int8](dst), src, math.MinInt8, math.MaxInt8)
	case Uint16:
		saturate(elements[uint16](dst), src, 0, math.MaxUint16)
	case Int16:
		saturate(elements[int16](dst), src, math.MinInt16, math.MaxInt16)
	case Uint32:
		saturate(elements[uint32](dst), src, 0, math.MaxUint32)
	case Int32:
		saturate(elements[int32](dst), src, math.MinInt32, math.MaxInt32)
	case Uint64:
		saturate(elements[uint64](dst), src, 0, math.MaxUint64)
	case Int64:
		saturate(elements[int64](dst), src, math.MinInt64, math.MaxInt64)
	case Float8E4M3:
		round(elements[F8E4M3](dst), src, NewF8E4M3)
	case Float8E5M2:
		round(elements[F8E5M2](dst), src, NewF8E5M2)
	case Float16:
		round(elements[F16](dst), src, NewF16)
	case BFloat16:
		round(elements[BF16](dst), src, NewBF16)
	case Float32:
		cast(elements[float32](dst), src)
	case Float64:
		cast(elements[float64](dst), src)
	}
}

func cast[D, S number](dst []D, src []S) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = D(v)
	}
}

func round[D any, S number](dst []D, src []S, nearest func(float64) D) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = nearest(float64(v))
	}
}

func saturate[D integer, S number](dst []D, src []S, lowest, highest D) {
	dst = dst[:len(src)]
	isFloat := S(1)/2 != 0
	for i, v := range src {
		switch {
		case v != v:
			dst[i] = 0
		case isFloat && float64(v) <= float64(lowest), !isFloat && v < 0 && int64(v) < int64(lowest):
			dst[i] = lowest
		case isFloat && float64(v) >= float64(highest), !isFloat && v > 0 && uint64(v) > uint64(highest):
			dst[i] = highest
		default:
			dst[i] = D(v)
		}
	}
}
