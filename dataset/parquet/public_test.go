//go:build public

package parquet_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The values are those that pyarrow reads.
func TestPublicFiles(t *testing.T) {
	folder := filepath.Join(os.Getenv("PUBLIC"), "parquet")
	for _, c := range []struct{ file, column, want string }{
		{"alltypes_plain", "id", "int32[8] [4 5 6 7 2 3 0 1]"},
		{"alltypes_plain", "bool_col", "bool[8] [1 0 1 0 1 0 1 0]"},
		{"alltypes_plain", "timestamp_col", "it holds timestamps"},
		{"alltypes_plain.snappy", "double_col", "float64[2] [0 10.1]"},
		{"alltypes_dictionary", "bigint_col", "int64[2] [0 10]"},
		{"alltypes_dictionary", "string_col", "it holds text or raw bytes"},
		{"byte_stream_split.zstd", "f32", "float32[300] [1.764052391052246 0.40015721321105957 "},
		{"float16_nonzeros_and_nans", "x", "float16[8] [NaN 1 -2 NaN 0 -1 -0 2]"},
		{"int32_with_null_pages", "int32_field", "float64[1000] [-6.54807448e+08 -4.65559769e+08 "},
		{"list_columns", "int64_list", "its lists differ in length"},
	} {
		if got := describe(t, filepath.Join(folder, c.file+".parquet"))[c.column]; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: column %s is %s, want %s", c.file, c.column, got, c.want)
		}
	}
}
