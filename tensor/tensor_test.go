package tensor_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/tensor"
)

func TestShapes(t *testing.T) {
	for _, c := range []struct {
		shape []int
		len   int
		text  string
	}{
		{nil, 1, "int16[]"},
		{[]int{0}, 0, "int16[0]"},
		{[]int{3, 0, 2}, 0, "int16[3 0 2]"},
		{[]int{2, 3}, 6, "int16[2 3]"},
	} {
		x := tensor.Must(tensor.New(tensor.Int16, c.shape...))
		if x.Len() != c.len || len(x.Bytes()) != 2*c.len || x.Rank() != len(c.shape) || x.String() != c.text {
			t.Errorf("New(%v) = %v with %d elements, want %s with %d", c.shape, x, x.Len(), c.text, c.len)
		}
		if got := len(tensor.MustValues[int16](x)); got != c.len {
			t.Errorf("%v has %d values, want %d", x, got, c.len)
		}
	}
}

func TestImpossibleTensorsAreErrors(t *testing.T) {
	second := func(_ any, err error) error { return err }
	vector := tensor.Vector([]float32{1, 2, 3})
	for name, c := range map[string]struct{ got, want error }{
		"negative":        {second(tensor.New(tensor.Int8, 2, -1)), tensor.ErrShape},
		"overflow":        {second(tensor.New(tensor.Int8, math.MaxInt, 2)), tensor.ErrShape},
		"hidden overflow": {second(tensor.New(tensor.Int8, 0, math.MaxInt, 2)), tensor.ErrShape},
		"no type":         {second(tensor.New(0, 1)), tensor.ErrDType},
		"unknown type":    {second(tensor.New(200, 1)), tensor.ErrDType},
		"short data":      {second(tensor.FromBytes(tensor.Int32, make([]byte, 7), 2)), tensor.ErrShape},
		"bool of 2":       {second(tensor.FromBytes(tensor.Bool, []byte{1, 2}, 2)), tensor.ErrDType},
		"reshape":         {second(vector.Reshape(2, 2)), tensor.ErrShape},
		"values":          {second(tensor.Values[int32](vector)), tensor.ErrDType},
		"name":            {second(tensor.ParseDType("complex64")), tensor.ErrDType},
		"copy":            {tensor.Copy(vector, vector.Slice(0, 2)), tensor.ErrShape},
		"zero":            {second(tensor.Tensor{}.To(tensor.Int8)), tensor.ErrDType},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestViewsShareAndClonesDoNot(t *testing.T) {
	values := []int32{0, 1, 2, 3, 4, 5}
	x := tensor.Must(tensor.FromSlice(values, 3, 2))
	clone := x.Clone()
	if !clone.Equal(x) {
		t.Error("a clone differs from its source")
	}
	tensor.MustValues[int32](x.Slice(1, 3).Index(1).Index(0))[0] = 40
	if !slices.Equal(values, []int32{0, 1, 2, 3, 40, 5}) || clone.At(2, 0) != 4 || clone.Equal(x) {
		t.Errorf("after a write through a view: source %v, clone %v", values, tensor.MustValues[int32](clone))
	}
	x.Shape()[1] = 9
	if x.Dim(1) != 2 {
		t.Error("Shape exposed the tensor's own dimensions")
	}
}

func TestViewsAndCopyDoNotAllocate(t *testing.T) {
	src := tensor.Must(tensor.New(tensor.Float16, 4, 300))
	dst := tensor.Must(tensor.New(tensor.Float64, 300))
	if n := testing.AllocsPerRun(10, func() {
		if err := tensor.Copy(dst, src.Slice(1, 3).Index(1)); err != nil || len(tensor.MustValues[float64](dst)) != 300 {
			t.Fatal(err)
		}
	}); n != 0 {
		t.Errorf("%v allocations, want 0", n)
	}
}

func TestViewsOfEmptyTensorsAndOutOfRange(t *testing.T) {
	empty, full := tensor.Must(tensor.New(tensor.Int8, 5, 4, 0)), tensor.Must(tensor.New(tensor.Int32, 2, 4))
	if got := fmt.Sprint(empty.Slice(1, 3), empty.Index(4), empty.Index(4).Index(3), empty, full.Slice(2, 2)); got != "int8[2 4 0] int8[4 0] int8[0] int8[5 4 0] int32[0 4]" {
		t.Errorf("got %s", got)
	}
	for name, view := range map[string]func(){
		"empty":    func() { empty.Index(5) },
		"end":      func() { full.Index(2) },
		"negative": func() { full.Index(-1) },
		"overflow": func() { full.Index(math.MaxInt/8 + 1) },
		"slice":    func() { full.Slice(1, 3) },
		"scalar":   func() { tensor.Scalar(1.0).Slice(0, 0) },
		"zero":     func() { tensor.Tensor{}.Index(0) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, "is out of range for") {
					t.Errorf("%s: got the panic %s", name, got)
				}
			}()
			view()
		}()
	}
}

func TestMisalignedBytes(t *testing.T) {
	data := make([]byte, 17)
	copy(data[1:], tensor.Vector([]float64{1.5, -2}).Bytes())
	x := tensor.Must(tensor.FromBytes(tensor.Float64, data[1:], 2))
	if got := tensor.MustValues[float64](x); !slices.Equal(got, []float64{1.5, -2}) {
		t.Errorf("got %v", got)
	}
}

func TestEveryPairOfTypesConverts(t *testing.T) {
	values := make([]float64, 600) // more than one block of the minifloat path
	for i := range values {
		values[i] = float64(i % 7)
	}
	for from := tensor.Bool; from <= tensor.Float64; from++ {
		if parsed, err := tensor.ParseDType(from.String()); parsed != from {
			t.Errorf("ParseDType(%q) = %v, %v", from, parsed, err)
		}
		for to := tensor.Bool; to <= tensor.Float64; to++ {
			got := tensor.Must(tensor.Must(tensor.Vector(values).To(from)).To(to))
			for i, want := range values {
				if from == tensor.Bool || to == tensor.Bool {
					want = min(want, 1)
				}
				if got.At(i) != want {
					t.Fatalf("%v to %v: element %d is %v, want %v", from, to, i, got.At(i), want)
				}
			}
		}
	}
}

func TestIntegersSaturate(t *testing.T) {
	floats := tensor.Vector([]float64{math.NaN(), math.Inf(-1), -1.9, 1.9, 0x1p63, math.Inf(1)})
	for _, c := range []struct{ src, want tensor.Tensor }{
		{floats, tensor.Vector([]uint8{0, 0, 0, 1, 255, 255})},
		{floats, tensor.Vector([]int64{0, math.MinInt64, -1, 1, math.MaxInt64, math.MaxInt64})},
		{floats, tensor.Vector([]uint64{0, 0, 0, 1, 1 << 63, math.MaxUint64})},
		{tensor.Vector([]int64{-200, 200, -5}), tensor.Vector([]int8{-128, 127, -5})},
		{tensor.Vector([]int64{-1, 1<<62 + 1}), tensor.Vector([]uint64{0, 1<<62 + 1})},
		{tensor.Vector([]uint64{math.MaxUint64, math.MaxInt64 - 1}), tensor.Vector([]int64{math.MaxInt64, math.MaxInt64 - 1})},
	} {
		if got := tensor.Must(c.src.To(c.want.DType())); !got.Equal(c.want) {
			t.Errorf("%v to %v: bytes %v, want %v", c.src, c.want, got.Bytes(), c.want.Bytes())
		}
	}
}
