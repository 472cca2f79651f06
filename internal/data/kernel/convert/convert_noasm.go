//go:build !(amd64 || arm64) || noasm

package convert

var convertLoops [convertSources]struct{ shared, each convertLoop }

func convertPrefetch(*byte, int) {}
