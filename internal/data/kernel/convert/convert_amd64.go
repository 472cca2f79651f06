//go:build !noasm

package convert

import "golang.org/x/sys/cpu"

var convertLoops = func() (loops [convertSources]struct{ shared, each convertLoop }) {
	// x/sys/cpu has no flag for F16C, which every processor with AVX2 has.
	if !cpu.X86.HasAVX2 {
		return loops
	}
	return [...]struct{ shared, each convertLoop }{
		Uint8:    {convertUint8AVX2, convertUint8EachAVX2},
		Int8:     {convertInt8AVX2, convertInt8EachAVX2},
		Uint16:   {convertUint16AVX2, convertUint16EachAVX2},
		Int16:    {convertInt16AVX2, convertInt16EachAVX2},
		Float16:  {convertFloat16AVX2, convertFloat16EachAVX2},
		BFloat16: {convertBFloat16AVX2, convertBFloat16EachAVX2},
		Float32:  {convertFloat32AVX2, convertFloat32EachAVX2},
	}
}()
