// Package profiler counts and measures memory.
//
// Bytes allocated, live heap, resident set and bytes counted by hand are four
// different numbers, and each name here says which it is.
//
//   - [Measure] gives the peak of the live heap during any function.
//   - [Leaks] and [Check] find bytes, goroutines and files that pile up.
//   - [Monitor] and [Pool] count memory that the program manages itself.
//   - [MemoryCallback] watches a training loop.
//   - [Model] and [PlanCheckpoints] estimate memory before it is spent.
package profiler
