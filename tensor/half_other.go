//go:build !amd64 || noasm

package tensor

func convertHalves(way int, dst, src []byte) { halfways[way].plain(dst, src) }
