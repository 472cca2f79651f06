//go:build !noasm

package roofline

func bestLoops() loops { return loops{"NEON", sumNEON, addNEON, multiplyAddNEON} }

//go:noescape
func sumNEON(x []float64) float64

//go:noescape
func addNEON(dst, x []float64)

func multiplyAddNEON(turns int, factor float64) float64
