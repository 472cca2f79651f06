//go:build go1.23

// Package memprobe measures the peak of the live heap and of native memory, and
// leaks. It is the one source of these for package profiler and for the gate.
//
// The gate overlays these files on other people's modules. They may therefore
// use the standard library of Go 1.23 and nothing else. Their go1.23 build lines
// set the language version, whatever the host module's go.mod says.
//
// Every measurement changes settings of the whole process. Hold [Lock] around it.
package memprobe
