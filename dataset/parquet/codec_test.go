package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	pqformat "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

func TestTheOlderLZ4WithAndWithoutHadoopsFrames(t *testing.T) {
	half := bytes.Repeat([]byte("tensor"), 50)
	block := make([]byte, lz4.CompressBlockBound(len(half)))
	n, err := lz4.CompressBlock(half, block, nil)
	if err != nil {
		t.Fatal(err)
	}
	frame := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(half))), uint32(n)), block[:n]...)
	for packed, want := range map[string][]byte{string(block[:n]): half, string(bytes.Repeat(frame, 2)): bytes.Repeat(half, 2)} {
		if got, err := new(unpacker).unpack(pqformat.Lz4, []byte(packed), len(want)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if _, err := new(unpacker).unpack(pqformat.LZO, frame, 1); !errors.Is(err, format.ErrUnsupported) {
		t.Errorf("LZO gave %v", err)
	}
}
