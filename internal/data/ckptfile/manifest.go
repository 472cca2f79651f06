// Package ckptfile reads and writes one checkpoint: a safetensors file whose
// metadata holds a manifest and a checksum of the header. The layout is
// specified in docs/checkpoints.md.
package ckptfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"
)

const (
	version     = 1
	compression = "shuffle-zstd"

	// blockSize is the unit of hashing and compression. A block is still in
	// the cache when it is hashed, and one large tensor can use every core.
	blockSize = 1 << 20

	reservedPrefix = "tensorbench."
	manifestKey    = reservedPrefix + "checkpoint"
	sealKey        = reservedPrefix + "seal"
	blankSeal      = "0000000000000000"
)

// ErrVersion is wrapped by the error about a sound file in a newer format.
var ErrVersion = errors.New("unsupported checkpoint format")

// Damage is an error in a file's contents.
type Damage struct {
	Tensor string // empty if the header is at fault
	Reason string
}

func (d *Damage) Error() string { return d.Reason }

func damaged(tensor, format string, args ...any) error {
	return &Damage{tensor, fmt.Sprintf(format, args...)}
}

// Manifest is what a checkpoint says about itself.
type Manifest struct {
	ID       int64             `json:"id"`
	Step     int64             `json:"step"`
	Time     time.Time         `json:"time"`
	Metrics  map[string]Metric `json:"metrics,omitempty"`
	Gradient *Gradient         `json:"gradient,omitempty"`
}

// Gradient holds the norms of a checkpoint that a flush made.
type Gradient struct {
	Norm          float64            `json:"norm"`
	UnclippedNorm float64            `json:"unclipped_norm"`
	LayerNorms    map[string]float64 `json:"layer_norms"`
}

// Metric is stored as a string, because JSON has no NaN and a loss may be one.
type Metric float64

func (m Metric) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(m), 'g', -1, 64), nil
}

func (m *Metric) UnmarshalText(text []byte) error {
	v, err := strconv.ParseFloat(string(text), 64)
	*m = Metric(v)
	return err
}

type storedManifest struct {
	Version int `json:"version"`
	Manifest
	Compression string                  `json:"compression,omitempty"`
	Tensors     map[string]storedTensor `json:"tensors"`
}

type storedTensor struct {
	Checksum string `json:"checksum"`
	// A compressed tensor is stored as bytes. These give its real form.
	DType string `json:"dtype,omitempty"`
	Shape []int  `json:"shape,omitempty"`
}

func decodeManifest(text string) (m storedManifest, err error) {
	var head struct{ Version int }
	if json.Unmarshal([]byte(text), &head) == nil && head.Version > version {
		return m, fmt.Errorf("%w: it has version %d and this program reads version %d; upgrade tensorbench", ErrVersion, head.Version, version)
	}
	switch err := json.Unmarshal([]byte(text), &m); {
	case err != nil:
		return m, damaged("", "manifest: %v", err)
	case m.Version != version:
		return m, damaged("", "the manifest has no valid version")
	case m.Compression != "" && m.Compression != compression:
		return m, fmt.Errorf("%w: unknown compression %q; upgrade tensorbench", ErrVersion, m.Compression)
	}
	return m, nil
}

func hexSum(sum uint64) string { return fmt.Sprintf("%016x", sum) }

func blockCount(size int) int { return (size + blockSize - 1) / blockSize }

// blockOf returns block i of data.
func blockOf(data []byte, i int) []byte {
	return data[i*blockSize : min((i+1)*blockSize, len(data))]
}

// blockSums are the hashes of a tensor's blocks, 8 little-endian bytes each.
type blockSums []byte

func newBlockSums(size int) blockSums { return make(blockSums, 8*blockCount(size)) }

func (s blockSums) set(i int, block []byte) { binary.LittleEndian.PutUint64(s[8*i:], xxh3.Hash(block)) }

func (s blockSums) checksum() string { return hexSum(xxh3.Hash(s)) }

// sealOf returns the digits of the seal within header, or nil. The pattern
// cannot match inside a JSON string, where each quote follows a backslash.
func sealOf(header []byte) []byte {
	_, rest, _ := bytes.Cut(header, []byte(`,"`+sealKey+`":"`))
	if len(rest) < len(blankSeal) {
		return nil
	}
	return rest[:len(blankSeal)]
}

// seal stores in header the hash that it has with a blank seal.
func seal(header []byte) {
	digits := sealOf(header)
	copy(digits, blankSeal)
	copy(digits, hexSum(xxh3.Hash(header)))
}

func isSealed(header []byte) bool {
	resealed := bytes.Clone(header)
	seal(resealed)
	return sealOf(header) != nil && bytes.Equal(resealed, header)
}
