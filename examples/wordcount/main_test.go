package main

import (
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
)

func BenchmarkWordcount(b *testing.B) {
	benchmarks.Command(b, benchmarks.Program{Package: ".", Args: []string{"testdata/text.txt"}, Stdout: []byte("the 3\n")})
}
