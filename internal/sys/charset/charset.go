// Package charset reads text in the encodings that editors, shells and spreadsheets save.
//
// The readers of benchmark text, policies, CSV and JSONL share it. golang.org/x/text does all decoding.
// This package only picks the encoding, because released versions open UTF-16 and UTF-32 without
// a byte order mark, and Windows-1252, and such files must still open. Add no further guess.
package charset

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Wide returns the form of UTF-16 or UTF-32 that a text starts in, or nil.
// Without a byte order mark, its first two characters must be Latin-1.
func Wide(start []byte) encoding.Encoding {
	var shape []byte
	for _, b := range start[:min(len(start), 8)] {
		if b >= ' ' || b == '\t' || b == '\r' || b == '\n' {
			b = 'a'
		}
		shape = append(shape, b)
	}
	is := func(mark, bare string) bool {
		return bytes.HasPrefix(start, []byte(mark)) || bytes.HasPrefix(shape, []byte(bare))
	}
	switch {
	case is("\xff\xfe\x00\x00", "a\x00\x00\x00a\x00\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case is("\x00\x00\xfe\xff", "\x00\x00\x00a\x00\x00\x00a"):
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case is("\xff\xfe", "a\x00a\x00"):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case is("\xfe\xff", "\x00a\x00a"):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// Narrow returns a file's text so that ASCII stands for itself, without marks
// of its start and end. For most files that is a part of file, not a copy.
func Narrow(file []byte) []byte {
	if wide := Wide(file); wide != nil {
		file, _ = wide.NewDecoder().Bytes(file) // it replaces what it cannot decode
	}
	for bom := []byte("\ufeff"); bytes.HasPrefix(file, bom); {
		file = file[len(bom):]
	}
	return bytes.TrimSuffix(file, []byte{0x1a}) // the end-of-file mark of DOS
}

// UTF8 reads text that is not UTF-8 as Windows-1252, which Excel and Notepad write.
func UTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	decoded, _ := charmap.Windows1252.NewDecoder().Bytes(text) // it replaces what it cannot decode
	return decoded
}
