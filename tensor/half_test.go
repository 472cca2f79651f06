package tensor

import (
	"math"
	"math/rand/v2"
	"testing"
)

// The lengths and offsets take in the ends of the vector loops, a NaN in one block of several, and the streaming loops.
func TestHalvesRoundAsTheScalarsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	edges := []uint32{0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001, 0xffff}
	for _, n := range []int{0, 1, 63, 64, 65, 1000, 1 << 20, 8<<20 + 77} {
		src := make([]float32, n)
		for i := range src {
			src[i] = math.Float32frombits(uint32(i/len(edges))<<16 | edges[i%len(edges)])
			if n != 1<<20 && src[i] != src[i] || n <= 1000 {
				src[i] = float32(random.NormFloat64())
			}
		}
		f16, bf16 := make([]F16, n+1)[1:], make([]BF16, n+3)[3:]
		mustCopy(t, f16, src)
		mustCopy(t, bf16, src)
		for i, v := range src {
			if f16[i] != NewF16(float64(v)) || bf16[i] != NewBF16(float64(v)) || nearestF16(math.Float32bits(v)) != f16[i] || nearestBF16(math.Float32bits(v)) != bf16[i] {
				t.Fatalf("of %d, %#x became %#x and %#x", n, math.Float32bits(v), f16[i], bf16[i])
			}
			f16[i], bf16[i] = F16(i), BF16(i)
		}
		other := make([]float32, n+1)[1:]
		mustCopy(t, src, f16)
		mustCopy(t, other, bf16)
		for i := range src {
			if math.Float32bits(src[i]) != math.Float32bits(f16[i].Float32()) || math.Float32bits(other[i]) != math.Float32bits(bf16[i].Float32()) {
				t.Fatalf("of %d, %#x became %v and %v", n, f16[i], src[i], other[i])
			}
		}
	}
}

func mustCopy[D, S Element](t *testing.T, dst []D, src []S) {
	if err := Copy(Must(FromSlice(dst, len(dst))), Must(FromSlice(src, len(src)))); err != nil {
		t.Fatal(err)
	}
}
