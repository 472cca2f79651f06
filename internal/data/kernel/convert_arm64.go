//go:build !noasm

package kernel

// Every arm64 processor has NEON.
var convertLoops = [convertSources]struct{ shared, each convertLoop }{
	ConvertUint8:    {convertUint8NEON, convertUint8EachNEON},
	ConvertInt8:     {convertInt8NEON, convertInt8EachNEON},
	ConvertUint16:   {convertUint16NEON, convertUint16EachNEON},
	ConvertInt16:    {convertInt16NEON, convertInt16EachNEON},
	ConvertFloat16:  {convertFloat16NEON, convertFloat16EachNEON},
	ConvertBFloat16: {convertBFloat16NEON, convertBFloat16EachNEON},
	ConvertFloat32:  {convertFloat32NEON, convertFloat32EachNEON},
}

//go:noescape
func convertUint8NEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertUint8EachNEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertInt8NEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertInt8EachNEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertUint16NEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertUint16EachNEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertInt16NEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertInt16EachNEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertFloat16NEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertFloat16EachNEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertBFloat16NEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertBFloat16EachNEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertFloat32NEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertFloat32EachNEON(dst *float32, src, ahead *byte, mean, scale *float32, n int)

//go:noescape
func convertPrefetch(row *byte, n int)
