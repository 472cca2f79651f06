package vfs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDiskAndMemoryBehaveAlike(t *testing.T) {
	want := make([]byte, 2*writeBehind+77)
	_, err := rand.NewChaCha8([32]byte{}).Read(want)
	check(t, err)
	for _, fsys := range []FS{Disk{}, new(Memory)} {
		dir := filepath.Join(t.TempDir(), "a", "b")
		from, to := filepath.Join(dir, "from"), filepath.Join(dir, "to")
		check(t, MakeDurableDir(fsys, dir))
		check(t, MakeDurableDir(fsys, dir))
		w, err := fsys.Create(from)
		check(t, err)
		for _, span := range [][2]int{{100, 110}, {110, 5000}, {pageSize + 1, len(want)}, {5000, pageSize + 1}, {0, 100}} {
			_, err := w.WriteAt(want[span[0]:span[1]], int64(span[0]))
			check(t, err)
		}
		check(t, errors.Join(w.Sync(), w.Close(), fsys.Rename(from, to)))
		if names, err := fsys.List(dir); err != nil || !slices.Equal(names, []string{"to"}) {
			t.Errorf("%T lists %v, %v", fsys, names, err)
		}
		r, err := fsys.Open(to)
		check(t, err)
		got := make([]byte, r.Size())
		if n, err := r.ReadAt(got, 3); !errors.Is(err, io.EOF) || !bytes.Equal(got[:n], want[3:]) {
			t.Errorf("%T read %d bytes, error %v, or other bytes than were written", fsys, n, err)
		}
		check(t, errors.Join(r.Close(), fsys.Remove(to)))
		if _, err := fsys.Open(to); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%T opens a removed file: %v", fsys, err)
		}
	}
}
