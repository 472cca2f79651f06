// Package gonumview converts between tensors and gonum's matrices and vectors,
// sharing the elements wherever the layout allows.
//
// It is separate from package tensor so that programs that do not use gonum
// do not link it.
package gonumview
