//go:build noasm || !(amd64 || arm64)

package roofline

func bestLoops() loops { return plainLoops() }
