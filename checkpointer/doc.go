// Package checkpointer accumulates gradients and stores checkpoints.
//
// An [Accumulator] adds up the gradients of micro-batches, one buffer a layer.
// [Accumulator.Reduce] averages and clips them in place for the optimiser;
// [Accumulator.Flush] also stores the result.
//
// A [Store] keeps checkpoints, each a set of named tensors, in a folder or in
// memory. A save is atomic and durable, and every load verifies checksums.
// Uncompressed checkpoints are safetensors files.
//
// Both types are safe for concurrent use.
package checkpointer
