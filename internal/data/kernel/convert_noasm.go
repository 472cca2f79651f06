//go:build !(amd64 || arm64) || noasm

package kernel

var convertLoops [convertSources]struct{ shared, each convertLoop }

func convertPrefetch(*byte, int) {}
