// Package parquet reads Parquet files. [Open] reads the numbers of one file into memory.
// [Shards] reads any number of files a row group at a time, with labels, sequences and images.
//
// It is separate from package dataset so that programs that do not read
// Parquet do not link its codecs.
package parquet
