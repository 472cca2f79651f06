package roofline

import "math"

//go:generate go run -C ../../data/kernel/asm ./roofline -out ../../../analysis/roofline/loops_amd64.s -stubs ../../../analysis/roofline/loops_stubs_amd64.go -pkg roofline

const (
	// Each slice holds a positive multiple of block values.
	block = 32
	// multiplyAddsPerTurn is how often one turn adds factor squared to the result.
	multiplyAddsPerTurn = 96
)

// loops do the least that still moves bytes or multiplies, in one instruction set.
type loops struct {
	name string
	// narrower is how many float32 values its registers hold in the place of one float64.
	narrower    float64
	sum         func(x []float64) float64
	add         func(dst, x []float64)
	multiplyAdd func(turns int, factor float64) float64
}

func plainLoops() loops { return loops{"plain Go", 1, sumGo, addGo, multiplyAddGo} }

func sumGo(x []float64) float64 {
	var a, b, c, d float64
	for ; len(x) >= 4; x = x[4:] {
		a, b, c, d = a+x[0], b+x[1], c+x[2], d+x[3]
	}
	return a + b + c + d
}

func addGo(dst, x []float64) {
	for i, v := range x[:len(dst)] {
		dst[i] += v
	}
}

func multiplyAddGo(turns int, factor float64) float64 {
	// Chains that started alike would be folded into one.
	a, b, c, d, e, f, g, h := 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, -21.0
	for range turns * multiplyAddsPerTurn / 8 {
		a, b, c, d = math.FMA(factor, factor, a), math.FMA(factor, factor, b), math.FMA(factor, factor, c), math.FMA(factor, factor, d)
		e, f, g, h = math.FMA(factor, factor, e), math.FMA(factor, factor, f), math.FMA(factor, factor, g), math.FMA(factor, factor, h)
	}
	return a + b + c + d + e + f + g + h
}
