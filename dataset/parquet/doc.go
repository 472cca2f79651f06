// Package parquet reads the numeric, bool and fixed-length list columns of a
// Parquet file as tensors.
//
// It is separate from package dataset so that programs that do not read
// Parquet do not link its codecs.
package parquet
