//go:build !noasm

package kernel

import "golang.org/x/sys/cpu"

var convertLoops = func() (loops [convertSources]struct{ shared, each convertLoop }) {
	// x/sys/cpu has no flag for F16C, which every processor with AVX2 has.
	if !cpu.X86.HasAVX2 {
		return loops
	}
	return [...]struct{ shared, each convertLoop }{
		ConvertUint8:    {convertUint8AVX2, convertUint8EachAVX2},
		ConvertInt8:     {convertInt8AVX2, convertInt8EachAVX2},
		ConvertUint16:   {convertUint16AVX2, convertUint16EachAVX2},
		ConvertInt16:    {convertInt16AVX2, convertInt16EachAVX2},
		ConvertFloat16:  {convertFloat16AVX2, convertFloat16EachAVX2},
		ConvertBFloat16: {convertBFloat16AVX2, convertBFloat16EachAVX2},
		ConvertFloat32:  {convertFloat32AVX2, convertFloat32EachAVX2},
	}
}()
