//go:build !noasm

package roofline

func bestLoops() loops {
	const inAssemblyTurn = 48
	return loops{"NEON", 2, sumNEON, addNEON, func(turns int, factor float64) float64 {
		return multiplyAddNEON(turns*multiplyAddsPerTurn/inAssemblyTurn, factor)
	}}
}

//go:noescape
func sumNEON(x []float64) float64

//go:noescape
func addNEON(dst, x []float64)

func multiplyAddNEON(turns int, factor float64) float64
