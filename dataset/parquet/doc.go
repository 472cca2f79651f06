// Package parquet reads Parquet files. [Open] reads the numbers of one file into memory.
// [Shards] reads any number of files a row group at a time, with labels, sequences and images.
//
// It is separate from package dataset so that programs that do not read
// Parquet do not link its codecs.
//
// parquet-go decodes the footer and the page headers, and the usual libraries decompress. This package
// checks each size before they see it, and decodes the values itself, because parquet-go alone allocates
// whatever a damaged file claims.
package parquet
