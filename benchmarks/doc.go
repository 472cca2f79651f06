// Package benchmarks drives a workload under Go's testing package.
//
// Describe the workload once as a [Benchmarkable]. [Run] measures it at each
// size and reports time, allocations, B/s and FLOP/s in Go's benchmark format,
// which both benchstat and the tensorbench command read. [Test] runs the same
// workload once a size, so that an ordinary go test notices when it breaks.
package benchmarks
