package tensor_test

import (
	"math"
	"testing"

	"github.com/x448/float16"

	"github.com/tensorbench/tensorbench/tensor"
)

func TestF16AgreesWithOracle(t *testing.T) {
	for bits := range 1 << 16 {
		got, want := tensor.F16(bits).Float32(), float16.Frombits(uint16(bits)).Float32()
		if math.Float32bits(got) != math.Float32bits(want) && (got == got || want == want) {
			t.Fatalf("F16(%#x) = %v, want %v", bits, got, want)
		}
	}
	for bits := uint64(0); bits < 1<<32; bits += 4099 {
		v := math.Float32frombits(uint32(bits))
		if got, want := tensor.NewF16(float64(v)), float16.Fromfloat32(v).Bits(); v == v && uint16(got) != want {
			t.Fatalf("NewF16(%v) = %#x, want %#x", v, got, want)
		}
	}
}

func TestMinifloatsRoundToNearestEven(t *testing.T) {
	checkRounding(t, tensor.NewF16, 0x7bff, 65504, 0x1p-24, math.Inf(1))
	checkRounding(t, tensor.NewBF16, 0x7f7f, 0x1.fep127, 0x1p-133, math.Inf(1))
	checkRounding(t, tensor.NewF8E5M2, 0x7b, 57344, 0x1p-16, math.Inf(1))
	checkRounding(t, tensor.NewF8E4M3, 0x7e, 448, 0x1p-9, math.NaN())
}

// checkRounding tries each finite value, and the points at and beside the
// midpoint to the next.
func checkRounding[T interface {
	~uint8 | ~uint16
	Float32() float32
}](t *testing.T, nearest func(float64) T, last T, largest, smallest, overflow float64) {
	t.Helper()
	value := func(v T) float64 { return float64(v.Float32()) }
	if value(last) != largest || value(1) != smallest {
		t.Errorf("%T spans %v to %v, want %v to %v", last, value(1), value(last), smallest, largest)
	}
	for low := T(0); low < last; low++ {
		middle := (value(low) + value(low+1)) / 2
		for v, want := range map[float64]T{
			value(low):                          low,
			math.Nextafter(middle, 0):           low,
			middle:                              low + low&1,
			math.Nextafter(middle, math.Inf(1)): low + 1,
		} {
			if got := nearest(v); got != want || value(nearest(-v)) != -value(want) {
				t.Fatalf("%T nearest to ±%v is %#x, want %#x", last, v, got, want)
			}
		}
	}
	for _, v := range []float64{2 * largest, math.MaxFloat64, math.Inf(1)} {
		if got := value(nearest(v)); got != overflow && (!math.IsNaN(got) || !math.IsNaN(overflow)) {
			t.Errorf("%T nearest to %v is %v, want %v", last, v, got, overflow)
		}
	}
	if got := value(nearest(math.NaN())); !math.IsNaN(got) {
		t.Errorf("%T turns NaN into %v", last, got)
	}
}
