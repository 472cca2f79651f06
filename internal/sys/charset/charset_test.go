package charset

import (
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestEachEncodingGivesTheText(t *testing.T) {
	encodings := []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252}
	for _, bom := range []bool{false, true} {
		mark16 := map[bool]unicode.BOMPolicy{false: unicode.IgnoreBOM, true: unicode.UseBOM}[bom]
		mark32 := map[bool]utf32.BOMPolicy{false: utf32.IgnoreBOM, true: utf32.UseBOM}[bom]
		encodings = append(encodings,
			unicode.UTF16(unicode.LittleEndian, mark16), unicode.UTF16(unicode.BigEndian, mark16),
			utf32.UTF32(utf32.LittleEndian, mark32), utf32.UTF32(utf32.BigEndian, mark32))
	}
	for _, text := range []string{"Größe: 5 €\n", "\r\nx"} {
		for _, e := range encodings {
			saved, err := e.NewEncoder().Bytes([]byte(text + "\x1a"))
			if got := string(UTF8(Narrow(saved))); err != nil || got != text {
				t.Errorf("%v: got %q, %v", e, got, err)
			}
		}
	}
}

func TestBinaryDataIsNotTakenForWideText(t *testing.T) {
	for _, start := range []string{"", "a", "\x01\x00\x02\x00", "\x00\x00\x08\x03\x00\x00\xea\x60", "\x7fELF\x02\x01\x01\x00"} {
		if e := Wide([]byte(start)); e != nil {
			t.Errorf("%q is taken for %v", start, e)
		}
	}
}
