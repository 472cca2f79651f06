package gradient

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGradientLoopsMatchTheirTwins(t *testing.T) {
	t.Run("float32", testGradientTwins[float32])
	t.Run("float64", testGradientTwins[float64])
}

// Whole arrays are compared, so the values around each window are guards.
func testGradientTwins[T Float](t *testing.T) {
	loops := map[string]struct {
		fast func(a, b []T) float64
		twin func(a, b []T, s *gradientSums)
	}{
		"set": {
			func(a, b []T) float64 { return Set(a, b, 0.3) },
			func(a, b []T, s *gradientSums) { gradientSetGo(a, b, 0.3, s) },
		},
		"stream": {
			func(a, b []T) float64 { return Stream(a, b, 0.3) },
			func(a, b []T, s *gradientSums) { gradientSetGo(a, b, 0.3, s) },
		},
		"add": {
			func(a, b []T) float64 { return Add(a, b, -1.7) },
			func(a, b []T, s *gradientSums) { gradientAddGo(a, b, -1.7, s) },
		},
		"divide": {
			func(a, b []T) float64 { return Divide(a, b, 49) },
			func(a, b []T, s *gradientSums) { gradientDivideGo(a, b, 49, s) },
		},
		"distance": {Distance[T], gradientDistanceGo[T]},
	}
	rng := rand.New(rand.NewPCG(1, 2))
	a, b := make([]T, 120), make([]T, 120)
	for i := range a {
		a[i], b[i] = T(rng.NormFloat64()), T(rng.NormFloat64())
	}
	for name, loop := range loops {
		for n := range 100 {
			for i := range 8 {
				for j := range 8 {
					got, want, src := slices.Clone(a), slices.Clone(a), slices.Clone(b)
					var sums gradientSums
					loop.twin(want[i:i+n], b[j:j+n], &sums)
					sum, wantSum := loop.fast(got[i:i+n], src[j:j+n]), gradientTotal(&sums)
					if sum != wantSum || !slices.Equal(got, want) || !slices.Equal(src, b) {
						t.Fatalf("%s of %d values at %d and %d: got %v, %v; want %v, %v", name, n, i, j, sum, got, wantSum, want)
					}
				}
			}
		}
	}
}

func TestGradientLoopsGiveKnownValues(t *testing.T) {
	src := slices.Repeat([]float32{3, -4}, 10)
	dst := make([]float32, len(src))
	got := []float64{Set(dst, src, 2), Add(dst, src, 1), Distance(dst, src), Divide(dst, dst, 3)}
	if want := []float64{1000, 2250, 1000, 250}; !slices.Equal(got, want) || !slices.Equal(dst, src) {
		t.Errorf("sums %v and values %v, want %v and %v", got, dst, want, src)
	}
}

func TestGradientBoundSeesEveryPosition(t *testing.T) {
	t.Run("float32", testGradientBound[float32])
	t.Run("float64", testGradientBound[float64])
}

func testGradientBound[T Float](t *testing.T) {
	for n := 1; n < 70; n++ {
		for offset := 1; offset <= 8; offset++ {
			src := slices.Repeat([]T{T(math.NaN())}, n+16)[offset : offset+n]
			for i := range src {
				src[i] = -0.1
			}
			for i := range src {
				for _, v := range []float64{-7, math.Inf(1), math.Inf(-1), math.NaN()} {
					src[i] = T(v)
					got := Bound(src)
					if v == -7 && !(got >= 7 && got < 7.0001) || v != -7 && got <= math.MaxFloat64 {
						t.Fatalf("%v at %d of %d: bound %v", v, i, n, got)
					}
				}
				src[i] = -0.1
			}
		}
	}
}

func TestStreamCopyAtEveryLengthAndAlignment(t *testing.T) {
	src := make([]byte, 300)
	for i := range src {
		src[i] = byte(i%251 + 1)
	}
	for n := range 260 {
		for at := range 65 {
			got, want := make([]byte, 400), make([]byte, 400)
			StreamCopy(got[at:], src[at%7:][:n])
			if copy(want[at:], src[at%7:][:n]); !slices.Equal(got, want) {
				t.Fatalf("%d bytes at %d: got %v", n, at, got)
			}
		}
	}
}
