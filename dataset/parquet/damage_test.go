package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	pq "github.com/parquet-go/parquet-go"

	"github.com/tensorbench/tensorbench/dataset"
)

func sample(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// readWithin fails the test on an error of no kind, or on more allocation than limit.
func readWithin(t *testing.T, limit uint64, data []byte) error {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := guarded(func() error { return read(context.Background(), new(dataset.File), data, nil) })
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > limit {
		t.Errorf("allocated %d bytes, with the error %v", after.TotalAlloc-before.TotalAlloc, err)
	}
	if err != nil && !errors.Is(err, dataset.ErrCorrupt) && !errors.Is(err, dataset.ErrUnsupported) {
		t.Errorf("an error of no kind: %v", err)
	}
	return err
}

func TestDamageAnywhereCostsLittleMemory(t *testing.T) {
	for name, step := range map[string]int{"plain-v2.parquet": 2, "encodings.parquet": 11} {
		whole := sample(t, name)
		for at := 0; at < len(whole); at += step {
			if at%90 == 0 && !errors.Is(readWithin(t, 1<<20, whole[:at]), dataset.ErrCorrupt) {
				t.Fatalf("%s cut to %d bytes gave no error", name, at)
			}
			// This reads as a size of a gigabyte or two. In a name or a value it goes unnoticed.
			damaged := slices.Clone(whole)
			copy(damaged[at:], "\xfe\xff\xff\xff\x07")
			_ = readWithin(t, 64<<20, damaged)
		}
	}
}

func TestAChecksumFindsAChangedValue(t *testing.T) {
	data := sample(t, "checksums.parquet")
	data[bytes.Index(data, []byte{0x78, 0x56, 0x34, 0x12})]++
	if err := readWithin(t, 1<<20, data); err == nil || !strings.Contains(err.Error(), `column "x": the page at offset 4: its checksum`) {
		t.Errorf("got %v", err)
	}
}

func TestAFooterOfEndlessNestingIsRefused(t *testing.T) {
	footer := bytes.Repeat([]byte{0x1c}, 20<<20) // a struct's first field is a struct
	data := slices.Concat([]byte("PAR1"), footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
	if err := readWithin(t, 1<<20, data); !errors.Is(err, dataset.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestValuesThatCannotFitInMemoryAreRefused(t *testing.T) {
	data := sample(t, "zeros.parquet")
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(60 << 20))
	if err := readWithin(t, 1<<20, data); err == nil || !strings.Contains(err.Error(), "it needs 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"dictionary.parquet", "plain-v2.parquet", "encodings.parquet", "checksums.parquet", "empty.parquet"} {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// A small file can rightly hold a great many equal values.
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(512 << 20))
		_ = readWithin(t, 1<<30, data)
	})
}

func TestAMetadataKeyMayLackItsValue(t *testing.T) {
	var out bytes.Buffer
	if err := pq.Write(&out, []struct{ X int64 }{{1}}, pq.KeyValueMetadata("key", "v")); err != nil {
		t.Fatal(err)
	}
	const value = "\x18\x01v"
	data := bytes.Replace(out.Bytes(), []byte("key"+value), []byte("key"), 1)
	length := data[len(data)-8:]
	binary.LittleEndian.PutUint32(length, binary.LittleEndian.Uint32(length)-uint32(len(value)))
	if err := readWithin(t, 1<<20, data); err != nil {
		t.Error(err)
	}
}
