package convert

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/x448/float16"
)

func convertReference(src []byte, from Source, i int) float32 {
	var bits [4]byte
	copy(bits[:], src[i*convertSizes[from]:][:convertSizes[from]])
	v := binary.LittleEndian.Uint32(bits[:])
	return [...]float32{
		float32(uint8(v)), float32(int8(v)), float32(uint16(v)), float32(int16(v)),
		float16.Frombits(uint16(v)).Float32(), math.Float32frombits(v << 16), math.Float32frombits(v),
	}[from]
}

func TestNormalizeAtEveryLengthAndAlignment(t *testing.T) {
	const guard, longest = -12345, 210
	rng := rand.New(rand.NewPCG(1, 2))
	raw := make([]byte, 4*longest+8)
	means, scales := make([]float32, longest+2), make([]float32, longest+2)
	for i := range means {
		means[i], scales[i] = rng.Float32()*100, rng.Float32()
	}
	for from := range convertSources {
		for n := range longest {
			for i := range raw {
				raw[i] = byte(rng.Uint32())
			}
			for offset := range 8 {
				for _, width := range []int{1, n + 2} {
					buffer := make([]float32, n+24)
					for i := range buffer {
						buffer[i] = guard
					}
					start, src := 8+offset, raw[offset:]
					Prefetch(src[:n])
					Normalize(buffer[start:start+n], src, raw[:offset], from, means[:width], scales[:width])
					for j, got := range buffer {
						want := float32(guard)
						if i := j - start; 0 <= i && i < n {
							want = (convertReference(src, from, i) - means[i%width]) * scales[i%width]
						}
						if math.Float32bits(got) != math.Float32bits(want) && (got == got || want == want) {
							t.Fatalf("source %d, length %d, offset %d, %d means: element %d is %v, want %v", from, n, offset, width, j-start, got, want)
						}
					}
				}
			}
		}
	}
}
