//go:build !noasm

package convert

// Every arm64 processor has NEON.
var convertLoops = [convertSources]struct{ shared, each convertLoop }{
	Uint8:    {convertUint8NEON, convertUint8EachNEON},
	Int8:     {convertInt8NEON, convertInt8EachNEON},
	Uint16:   {convertUint16NEON, convertUint16EachNEON},
	Int16:    {convertInt16NEON, convertInt16EachNEON},
	Float16:  {convertFloat16NEON, convertFloat16EachNEON},
	BFloat16: {convertBFloat16NEON, convertBFloat16EachNEON},
	Float32:  {convertFloat32NEON, convertFloat32EachNEON},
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
