package subject

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sort"
	"testing"

	"gonum.org/v1/gonum/mat"
)

var sink any

func TestMain(m *testing.M) {
	sink = Unrelated
	os.Exit(m.Run())
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func vector(n int) []float64 {
	r, x := seeded(), make([]float64, n)
	for i := range x {
		x[i] = r.Float64()
	}
	return x
}

func words(n int) []string {
	r, list := seeded(), make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf("word%d", r.IntN(200))
	}
	return list
}

func orders() []Order {
	list := make([]Order, 4)
	for i := range list {
		list[i] = Order{i, "an order", words(4), vector(4)}
	}
	return list
}

func must(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkMatMul(b *testing.B) {
	x, dst := mat.NewDense(16, 16, vector(256)), mat.NewDense(16, 16, nil)
	for b.Loop() {
		MatMul(dst, x, x)
	}
}

func BenchmarkCholesky(b *testing.B) {
	var a mat.SymDense
	var c mat.Cholesky
	a.SymOuterK(1, mat.NewDense(8, 32, vector(256)))
	for b.Loop() {
		if !Cholesky(&c, &a) {
			b.Fatal("not positive definite")
		}
	}
}

func BenchmarkFloats(b *testing.B) {
	x := vector(1024)
	b.Run("Dot", func(b *testing.B) {
		for b.Loop() {
			Dot(x, x)
		}
	})
	b.Run("LogSumExp", func(b *testing.B) {
		for b.Loop() {
			LogSumExp(x[:128])
		}
	})
}

func BenchmarkVariance(b *testing.B) {
	x := vector(1024)
	b.ResetTimer()
	for range b.N {
		Variance(x)
	}
}

func BenchmarkQuantile(b *testing.B) {
	x := vector(256)
	sort.Float64s(x)
	for b.Loop() {
		Quantile(x)
	}
}

func BenchmarkJSONEncode(b *testing.B) {
	list := orders()
	for b.Loop() {
		_, err := JSONEncode(list)
		must(b, err)
	}
}

func BenchmarkJSONDecode(b *testing.B) {
	data, err := JSONEncode(orders())
	must(b, err)
	b.ResetTimer()
	for range b.N {
		must(b, JSONDecode(data))
	}
}

func BenchmarkSortInts(b *testing.B) {
	values, scratch := seeded().Perm(500), make([]int, 500)
	for b.Loop() {
		SortInts(scratch, values)
	}
}

func BenchmarkSortWords(b *testing.B) {
	list, scratch := words(100), make([]string, 100)
	for b.Loop() {
		SortWords(scratch, list)
	}
}

func BenchmarkDeflate(b *testing.B) {
	text := []byte(fmt.Sprint(words(300)))
	w, err := flate.NewWriter(io.Discard, flate.BestSpeed)
	must(b, err)
	for b.Loop() {
		must(b, Deflate(w, text))
	}
}

func BenchmarkInflate(b *testing.B) {
	text := []byte(fmt.Sprint(words(300)))
	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, flate.BestSpeed)
	must(b, err)
	_, err = w.Write(text)
	must(b, err)
	must(b, w.Close())
	r := flate.NewReader(nil)
	for b.Loop() {
		must(b, Inflate(r, packed.Bytes(), text))
	}
}

func BenchmarkHash(b *testing.B) {
	data := make([]byte, 1024)
	for b.Loop() {
		Hash(data)
	}
}

func BenchmarkScan(b *testing.B) {
	data, at := make([]float64, 2<<20), 0
	for i := range data {
		data[i] = 1
	}
	for b.Loop() {
		Scan(data, &at)
	}
}

func BenchmarkChase(b *testing.B) {
	next, at := make([]int32, 1<<20), int32(0)
	for i := range next {
		next[i] = int32((i*1664525 + 1013904223) % len(next))
	}
	for b.Loop() {
		at = Chase(next, at)
	}
}

func BenchmarkTree(b *testing.B) {
	for b.Loop() {
		Tree()
	}
}

func BenchmarkParallel(b *testing.B) {
	x := vector(1024)
	for b.Loop() {
		Parallel(x)
	}
}

func BenchmarkReadFile(b *testing.B) {
	path, buf := filepath.Join(b.TempDir(), "data"), make([]byte, 16<<10)
	must(b, os.WriteFile(path, buf, 0o600))
	for b.Loop() {
		must(b, ReadFile(path, buf))
	}
}

func BenchmarkSlowSetup(b *testing.B) {
	x := vector(200_000)
	sort.Float64s(x)
	for b.Loop() {
		SlowSetup(x)
	}
}

func BenchmarkLong(b *testing.B) {
	data := make([]byte, 64<<10)
	for b.Loop() {
		Long(data)
	}
}

func BenchmarkTiny(b *testing.B) {
	x := uint64(1)
	for range b.N {
		x = Tiny(x)
	}
	sink = x
}
