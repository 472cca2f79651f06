package npy

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/tensor"
)

// MatchesArchive reports whether file starts as a zip archive does.
func MatchesArchive(file []byte) bool {
	return bytes.HasPrefix(file, []byte("PK\x03\x04")) || bytes.HasPrefix(file, []byte("PK\x05\x06"))
}

// ParseArchive returns the arrays in a .npz file. Members stored without
// compression are shared, so their checksums are not read.
func ParseArchive(ctx context.Context, file []byte) (*format.Contents, error) {
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, format.Corruptf("truncated, or not a .npz file: %v", err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	if err := checkMembers(ctx, archive.File, uint64(len(file))); err != nil {
		return nil, err
	}
	contents := new(format.Contents)
	for _, member := range archive.File {
		if strings.HasSuffix(member.Name, "/") {
			continue
		}
		name := strings.TrimSuffix(member.Name, ".npy")
		t, err := parseMember(ctx, file, member)
		switch {
		case errors.Is(err, format.ErrUnsupported):
			contents.Skipped = append(contents.Skipped, format.Skipped{Name: name, Reason: err.Error()})
		case err != nil:
			return nil, fmt.Errorf("member %q: %w", member.Name, err)
		default:
			contents.Columns = append(contents.Columns, format.Column{Name: name, Tensor: t})
		}
	}
	return contents, nil
}

func checkMembers(ctx context.Context, members []*zip.File, left uint64) error {
	const deflateRatio = 1032 // the most that the method can give
	seen, unpacked := map[string]bool{}, 0.0
	for _, member := range members {
		name := strings.TrimSuffix(member.Name, ".npy")
		switch {
		case strings.HasSuffix(member.Name, "/data.pkl"):
			return format.Unsupportedf("a pickled PyTorch file, which is never loaded; save it with safetensors")
		case member.Name == "xl/workbook.xml":
			return format.Unsupportedf("an Excel workbook; save the sheet as CSV")
		case seen[name]:
			return format.Corruptf("two members are named %q", name)
		case member.CompressedSize64 > left: // which also rules out a bomb of overlapping members
			return format.Corruptf("member %q claims %d bytes, more than the archive holds", member.Name, member.CompressedSize64)
		case member.Method == zip.Deflate && member.UncompressedSize64 > deflateRatio*(member.CompressedSize64+1):
			return format.Corruptf("member %q claims to unpack %d bytes to %d", member.Name, member.CompressedSize64, member.UncompressedSize64)
		case member.Method == zip.Deflate:
			unpacked += float64(member.UncompressedSize64)
		}
		seen[name], left = true, left-member.CompressedSize64
	}
	return format.CheckFits(ctx, unpacked)
}

func parseMember(ctx context.Context, file []byte, member *zip.File) (tensor.Tensor, error) {
	if !strings.HasSuffix(member.Name, ".npy") {
		return tensor.Tensor{}, format.Unsupportedf("not a .npy member")
	}
	if encrypted := member.Flags&1 != 0; encrypted || member.Method != zip.Store && member.Method != zip.Deflate {
		return tensor.Tensor{}, format.Unsupportedf("encrypted, or compressed with another method than deflate")
	}
	start, err := member.DataOffset()
	if err != nil || start < 0 || uint64(start)+member.CompressedSize64 > uint64(len(file)) {
		return tensor.Tensor{}, format.Corruptf("its data is not where the archive's directory says")
	}
	data := file[start:][:member.CompressedSize64]
	if member.Method == zip.Deflate {
		r, err := member.Open()
		if err != nil {
			return tensor.Tensor{}, format.Corruptf("%v", err)
		}
		defer r.Close()
		if data, err = format.Inflate(ctx, r, len(data), member.UncompressedSize64); err != nil {
			return tensor.Tensor{}, err
		}
	}
	return Parse(data)
}
