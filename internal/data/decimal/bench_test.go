package decimal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"unsafe"
)

// BenchmarkLine shows why this package exists. strconv is given each cell without a copy.
func BenchmarkLine(b *testing.B) {
	for _, digits := range []int{6, 17} {
		var line []byte
		random := rand.New(rand.NewPCG(1, 2))
		for range 10_000 {
			line = fmt.Appendf(line, "%.*g,", digits, random.NormFloat64())
		}
		b.Run(fmt.Sprintf("digits=%d/impl=strconv", digits), func(b *testing.B) {
			for b.Loop() {
				for rest := line; len(rest) > 0; {
					end := bytes.IndexByte(rest, ',')
					if _, err := strconv.ParseFloat(unsafe.String(&rest[0], end), 64); err != nil {
						b.Fatal(err)
					}
					rest = rest[end+1:]
				}
			}
		})
		b.Run(fmt.Sprintf("digits=%d/impl=ours", digits), func(b *testing.B) {
			for b.Loop() {
				for at := 0; at < len(line); {
					_, kind, end := Scan(line, at, '.')
					if at = end + 1; kind == None {
						b.Fatal("no number before ", at)
					}
				}
			}
		})
	}
}
