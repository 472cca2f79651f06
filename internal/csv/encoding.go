package csv

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/tensorbench/tensorbench/internal/format"
)

var newline = []byte{'\n'}

// decode returns text in which ASCII stands for itself and lines end in "\n"
// or "\r\n". For most files that is the file itself.
func decode(file []byte) ([]byte, error) {
	if wide := wideEncoding(file); wide != nil {
		var err error
		if file, err = wide.NewDecoder().Bytes(file); err != nil {
			return nil, format.Corruptf("cannot decode the text: %v", err)
		}
	}
	for bom := []byte("\ufeff"); bytes.HasPrefix(file, bom); {
		file = file[len(bom):]
	}
	file = bytes.TrimSuffix(file, []byte{0x1a}) // the end-of-file mark of DOS
	head := file[:min(len(file), 64<<10)]
	if i := bytes.IndexByte(head, 0); i >= 0 {
		return nil, format.Unsupportedf("not text: byte %d is zero", i)
	}
	if !bytes.Contains(head, newline) && bytes.Contains(head[:max(0, len(head)-1)], []byte{'\r'}) {
		file = bytes.ReplaceAll(file, []byte{'\r'}, newline)
	}
	return file, nil
}

func wideEncoding(file []byte) encoding.Encoding {
	if len(file) < 4 {
		return nil
	}
	switch start := string(file[:4]); {
	case start == "\xff\xfe\x00\x00" || start == "\x00\x00\xfe\xff":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case start[:2] == "\xff\xfe", start[0] >= ' ' && start[1] == 0 && start[2] != 0 && start[3] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case start[:2] == "\xfe\xff", start[0] == 0 && start[1] >= ' ' && start[2] == 0 && start[3] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// toUTF8 reads a cell that is not UTF-8 as Windows-1252, which Excel writes.
func toUTF8(cell []byte) []byte {
	if utf8.Valid(cell) {
		return cell
	}
	var decoded []byte
	for _, b := range cell {
		decoded = utf8.AppendRune(decoded, charmap.Windows1252.DecodeByte(b))
	}
	return decoded
}
