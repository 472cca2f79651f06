package symbols

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func tempFile(t *testing.T, data []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return file
}

// sample returns a real archive, and where its object begins.
func sample(t testing.TB) (a Archive, data []byte, object int) {
	t.Helper()
	base, _ := edit{name: "table"}.archives(t)
	data, err := os.ReadFile(base[0].File)
	if err != nil {
		t.Fatal(err)
	}
	return base[0], data, bytes.Index(data, []byte(objectMagic))
}

func TestBadArchiveIsAnError(t *testing.T) {
	good, data, object := sample(t)
	with := func(at int, text string) string {
		damaged := slices.Clone(data)
		copy(damaged[at:], text)
		return tempFile(t, damaged)
	}
	blockStart := func(block int) int { return object + int(le.Uint32(data[object+flagsOffset+4+4*block:])) }
	const huge = "\xf0\xff\xff\x7f"
	for name, file := range map[string]string{
		"missing":         filepath.Join(t.TempDir(), "missing"),
		"empty":           tempFile(t, nil),
		"no members":      tempFile(t, []byte(archiveMagic)),
		"member size":     with(len(archiveMagic)+48, "-1        "),
		"text header":     with(bytes.LastIndex(data[:object], []byte("go object ")), "no"),
		"newer format":    with(object, "\x00go199ld"),
		"block offset":    with(object+flagsOffset+8, huge),
		"symbol name":     with(blockStart(blockOwnDefs), huge),
		"data index":      with(blockStart(blockDataIndex), huge),
		"references":      with(blockStart(blockRelocs), strings.Repeat("\x7f", blockStart(blockAux)-blockStart(blockRelocs))),
		"other toolchain": with(bytes.LastIndex(data[:object], []byte(runtime.GOARCH+" go1."))+len(runtime.GOARCH), " go9."),
	} {
		_, err := new(Reader).Compare([]Archive{good}, []Archive{{ImportPath: good.ImportPath, File: file}})
		if err == nil || !strings.Contains(err.Error(), good.ImportPath) {
			t.Errorf("%s: got the error %v, want one that names the package", name, err)
		}
	}
}

func TestTruncatedArchiveIsAnError(t *testing.T) {
	_, data, _ := sample(t)
	for n := range len(data) - 1 { // the last byte may be padding
		if _, err := parseArchive(data[:n]); err == nil {
			t.Fatalf("no error for the first %d of %d bytes", n, len(data))
		}
	}
}

// checkArchive requires that data is either refused or equal to itself.
func checkArchive(t *testing.T, data []byte) {
	c, err := parseArchive(data)
	if err != nil {
		return
	}
	p := newProgram()
	p.add(baseSide, "p", c)
	p.add(headSide, "p", c)
	p.addNamedTemporaries()
	if d := p.diff(); !d.Empty() {
		t.Fatalf("an archive differs from itself: %+v", d)
	}
}

func TestAnyByteMayBeDamaged(t *testing.T) {
	_, data, _ := sample(t)
	for i := range data {
		for _, mask := range []byte{0x01, 0xff} {
			data[i] ^= mask
			checkArchive(t, data)
			data[i] ^= mask
		}
	}
}

func FuzzArchive(f *testing.F) {
	_, data, _ := sample(f)
	f.Add(data)
	f.Fuzz(checkArchive)
}
