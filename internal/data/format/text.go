package format

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 returns the text of a file as Excel, Notepad or PowerShell saves it. For UTF-8 that is no copy.
func UTF8(file []byte) ([]byte, error) {
	if !utf8.Valid(file) {
		file, _, _ = transform.Bytes(unicode.BOMOverride(charmap.Windows1252.NewDecoder()), file) // it replaces what it cannot decode
	}
	if i := bytes.IndexByte(file[:min(len(file), 64<<10)], 0); i >= 0 {
		return nil, Unsupportedf("not text: byte %d is zero; if it is text, save it as UTF-8", i)
	}
	return bytes.TrimLeft(file, "\ufeff"), nil
}
