//go:build public

package dataset_test

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tensorbench/tensorbench/tensor"
)

func TestPublicNpyAgreesWithOracle(t *testing.T) {
	for _, path := range publicFiles(t, "npy/*.npy") {
		data := must(os.ReadFile(path))
		descr := must(npy.NewReader(bytes.NewReader(data))).Header.Descr
		got := must(open(t, path).Tensor("data"))
		if !slices.Equal(got.Shape(), descr.Shape) || !strings.Contains(descr.Type, fmt.Sprintf("%c%d", got.DType().String()[0], got.DType().Size())) {
			t.Fatalf("%s: got %v, want %v", path, got, descr)
		}
		stored := floats(must(tensor.FromBytes(got.DType(), data[len(data)-len(got.Bytes()):], got.Len())))
		for i, v := range floats(got) {
			if descr.Fortran && got.Rank() == 2 {
				i = i%got.Dim(1)*got.Dim(0) + i/got.Dim(1)
			}
			if !cmp.Equal(v, stored[i], cmpopts.EquateNaNs()) {
				t.Errorf("%s: got %v from %v", path, floats(got), stored)
			}
		}
	}
}

func TestPublicSafetensorsAgreeWithTheirHeaders(t *testing.T) {
	for _, path := range publicFiles(t, "safetensors/*") {
		data, file := must(os.ReadFile(path)), open(t, path)
		start := 8 + binary.LittleEndian.Uint64(data)
		var header map[string]struct {
			Shape   []int
			Offsets [2]uint64 `json:"data_offsets"`
		}
		err := json.Unmarshal(data[8:start], &header)
		if delete(header, "__metadata__"); err != nil || len(file.Columns) != len(header) {
			t.Fatalf("%s: %d tensors, want %d (%v)", path, len(file.Columns), len(header), err)
		}
		for _, c := range file.Columns {
			want := header[c.Name]
			if !bytes.Equal(c.Tensor.Bytes(), data[start:][want.Offsets[0]:want.Offsets[1]]) || !slices.Equal(c.Tensor.Shape(), want.Shape) {
				t.Errorf("%s: %s differs", path, c.Name)
			}
		}
	}
}

func TestPublicCSVAgreesWithOracle(t *testing.T) {
	for _, path := range publicFiles(t, "csv/*.csv") {
		rows, file := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(path)))).ReadAll()), open(t, path)
		for j, name := range rows[0] {
			var want []float64
			for _, row := range rows[1:] {
				if v, err := strconv.ParseFloat(row[j], 64); err == nil {
					want = append(want, v)
				} else if row[j] == "NA" {
					want = append(want, math.NaN())
				}
			}
			got, err := file.Tensor(name)
			if numeric := len(want) == len(rows)-1; numeric != (err == nil) || numeric && !cmp.Equal(floats(got), want, cmpopts.EquateNaNs()) {
				t.Errorf("%s: column %q: %v, %v", path, name, got, err)
			}
		}
		if len(file.Columns)+len(file.Skipped) != len(rows[0]) {
			t.Errorf("%s: a column went missing", path)
		}
	}
}

func TestPublicNpz(t *testing.T) {
	for name, want := range map[string]string{"corder": "[0 1 2 3 4 5]", "forder": "[0 2 4 1 3 5]"} {
		if got := must(open(t, publicFiles(t, "npy/data_float64_"+name+".npz")[0]).Tensor("arr0")); fmt.Sprint(got, floats(got)) != "float64[2 3] "+want {
			t.Errorf("%s: got %v %v", name, got, floats(got))
		}
	}
}

func publicFiles(t *testing.T, pattern string) []string {
	t.Helper()
	paths := must(filepath.Glob(filepath.Join(os.Getenv("PUBLIC"), pattern)))
	if len(paths) == 0 {
		t.Fatalf("no %s in the folder PUBLIC", pattern)
	}
	return paths
}
