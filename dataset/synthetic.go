package dataset

import (
	"math/rand/v2"

	"github.com/tensorbench/tensorbench/tensor"
)

// Synthetic returns n samples that depend on the seed alone, for tests and
// benchmarks that must run without a download.
//
// Each sample has a float32 field "x" of the given shape and an int64 field
// "y", a class from 0 to 9. Each class has its own random centre in [-1, 1),
// and x is that centre plus noise in [-1, 1), so a model can learn y from x.
// A larger n gives the same first samples.
func Synthetic(seed uint64, n int, shape ...int) (Dataset, error) {
	const classes = 10
	field := Field{Name: "x", DType: tensor.Float32, Shape: shape}
	x, err := field.rows(n)
	if err != nil {
		return nil, err
	}
	centres, err := field.rows(classes)
	if err != nil {
		return nil, err
	}
	source := splitMix(deriveKey(seed, syntheticStream))
	uniform := func() float32 { return float32(int32(source.Uint64()>>40)-1<<23) * 0x1p-23 }
	all := tensor.MustValues[float32](centres)
	for i := range all {
		all[i] = uniform()
	}
	y, rng := make([]int64, n), rand.New(&source)
	for i := range y {
		y[i] = rng.Int64N(classes)
		values := tensor.MustValues[float32](x.Index(i))
		for j, centre := range tensor.MustValues[float32](centres.Index(int(y[i]))) {
			values[j] = centre + uniform()
		}
	}
	return FromTensors(Column{"x", x}, Column{"y", tensor.Vector(y)})
}
