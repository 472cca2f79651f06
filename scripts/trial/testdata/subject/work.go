// Package subject is what the trial gates. Nearly all of its time is spent in
// gonum and the standard library.
package subject

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/json"
	"io"
	"os"
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// Stamp is stored to once in each operation, which puts edition into its machine code.
var Stamp int32

func MatMul(dst, a, b *mat.Dense) {
	Stamp = edition
	for range repeatsMatMul {
		dst.Mul(a, b)
	}
}

func Cholesky(c *mat.Cholesky, a *mat.SymDense) (ok bool) {
	Stamp = edition
	for range repeatsCholesky {
		ok = c.Factorize(a)
	}
	return ok
}

func Dot(x, y []float64) (sum float64) {
	Stamp = edition
	for range repeatsDot {
		sum += floats.Dot(x, y)
	}
	return sum
}

func LogSumExp(x []float64) (sum float64) {
	Stamp = edition
	for range repeatsLogSumExp {
		sum += floats.LogSumExp(x)
	}
	return sum
}

func Variance(x []float64) (sum float64) {
	Stamp = edition
	for range repeatsVariance {
		sum += stat.Variance(x, nil)
	}
	return sum
}

func Quantile(sorted []float64) (sum float64) {
	Stamp = edition
	for range repeatsQuantile {
		sum += stat.Quantile(0.9, stat.Empirical, sorted, nil)
	}
	return sum
}

type Order struct {
	ID     int
	Name   string
	Tags   []string
	Prices []float64
}

func JSONEncode(orders []Order) (data []byte, err error) {
	Stamp = edition
	for range repeatsJSONEncode {
		data, err = json.Marshal(orders)
	}
	return data, err
}

func JSONDecode(data []byte) (err error) {
	Stamp = edition
	for range repeatsJSONDecode {
		var orders []Order
		err = json.Unmarshal(data, &orders)
	}
	return err
}

func SortInts(scratch, values []int) {
	Stamp = edition
	for range repeatsSortInts {
		copy(scratch, values)
		sort.Ints(scratch)
	}
}

func SortWords(scratch, words []string) {
	Stamp = edition
	for range repeatsSortWords {
		copy(scratch, words)
		sort.Stable(sort.StringSlice(scratch))
	}
}

func Deflate(w *flate.Writer, text []byte) (err error) {
	Stamp = edition
	for range repeatsDeflate {
		w.Reset(io.Discard)
		if _, err = w.Write(text); err == nil {
			err = w.Close()
		}
	}
	return err
}

func Inflate(r io.Reader, packed, text []byte) (err error) {
	Stamp = edition
	for range repeatsInflate {
		if err = r.(flate.Resetter).Reset(bytes.NewReader(packed), nil); err == nil {
			_, err = io.ReadFull(r, text)
		}
	}
	return err
}

func Hash(data []byte) (sum [32]byte) {
	Stamp = edition
	for range repeatsHash {
		sum = sha256.Sum256(data)
	}
	return sum
}

// Scan reads on through data, which is larger than the caches, from where it stopped.
func Scan(data []float64, at *int) (sum float64) {
	Stamp = edition
	const piece = 32 << 10
	for range repeatsScan {
		sum += floats.Sum(data[*at : *at+piece])
		*at = (*at + piece) % len(data)
	}
	return sum
}

func Chase(next []int32, at int32) int32 {
	Stamp = edition
	for range 20 * repeatsChase {
		at = next[at]
	}
	return at
}

type Node struct{ left, right *Node }

func grow(depth int) *Node {
	if depth == 0 {
		return &Node{}
	}
	return &Node{grow(depth - 1), grow(depth - 1)}
}

func Tree() (root *Node) {
	Stamp = edition
	for range repeatsTree {
		root = grow(7)
	}
	return root
}

func Parallel(x []float64) (sums [4]float64) {
	Stamp = edition
	var wg sync.WaitGroup
	for range repeatsParallel {
		for i := range sums {
			wg.Go(func() { sums[i] = floats.LogSumExp(x) })
		}
		wg.Wait()
	}
	return sums
}

func ReadFile(path string, buf []byte) error {
	Stamp = edition
	for range repeatsReadFile {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = io.ReadFull(file, buf)
		if file.Close(); err != nil {
			return err
		}
	}
	return nil
}

func SlowSetup(sorted []float64) (sum int) {
	Stamp = edition
	for range repeatsSlowSetup {
		for i := range 8 {
			sum += sort.SearchFloat64s(sorted, float64(i)/8)
		}
	}
	return sum
}

func Long(data []byte) (sum [32]byte) {
	Stamp = edition
	for range repeatsLong {
		for range 48 {
			sum = sha256.Sum256(data)
		}
	}
	return sum
}

// Tiny is the one piece of work that no edit reaches.
//
//go:noinline
func Tiny(x uint64) uint64 { return x*6364136223846793005 + 1 }
