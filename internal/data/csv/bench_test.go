package csv

import (
	"bytes"
	stdcsv "encoding/csv"
	"fmt"
	"math/rand/v2"
	"testing"
)

// BenchmarkTable shows why the scanner exists. encoding/csv only splits the cells here, while Parse also reads their numbers.
func BenchmarkTable(b *testing.B) {
	const rows, columns = 20_000, 32
	var file []byte
	random := rand.New(rand.NewPCG(1, 2))
	for range rows {
		for range columns {
			file = fmt.Appendf(file, "%.6f,", random.NormFloat64())
		}
		file[len(file)-1] = '\n'
	}
	b.Run("impl=stdlib", func(b *testing.B) {
		for b.Loop() {
			r := stdcsv.NewReader(bytes.NewReader(file))
			r.ReuseRecord = true
			for range rows {
				if _, err := r.Read(); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
	b.Run("impl=ours", func(b *testing.B) {
		for b.Loop() {
			if _, err := Parse(b.Context(), file, Options{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
