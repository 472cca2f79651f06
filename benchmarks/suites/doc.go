// Package suites holds the project's own benchmarks, one file a topic. Each
// workload has a Benchmark, and a Test that checks its answer.
//
// Byte counts are the least that an operation must move: each input element is
// read once and each output element is written once. A multiplication and an
// addition are one FLOP each.
package suites
