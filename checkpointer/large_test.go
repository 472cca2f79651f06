package checkpointer

import (
	"errors"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/tensorbench/tensorbench/internal/sys/vfs"
	"github.com/tensorbench/tensorbench/tensor"
)

// A large load maps its file, and fills memory that was not cleared.
func TestALargeLoadIsWholeOrFails(t *testing.T) {
	dir, values := t.TempDir(), make([]byte, 40<<20+13)
	_, _ = rand.NewChaCha8([32]byte{}).Read(values)
	saved := tensor.Vector(values)
	store, err := Open(dir, StoreOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if _, err := store.Save(t.Context(), map[string]tensor.Tensor{"w": saved}); err != nil {
		t.Fatal(err)
	}
	if c, err := store.Latest(t.Context()); err != nil || !c.Tensors["w"].Equal(saved) {
		t.Fatalf("it does not load as it was saved; error: %v", err)
	}
	path := store.path(fileName(0, plainExt))
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	r, err := openFile(vfs.Disk{}, path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for _, damage := range []func() error{
		func() error { _, err := file.WriteAt([]byte("damage"), 30<<20); return err },
		func() error { return file.Truncate(20 << 20) },
	} {
		if err := damage(); err != nil {
			t.Fatal(err)
		}
		if _, err := r.loadAll(t.Context()); !errors.Is(err, ErrCorrupt) {
			t.Errorf("got %v", err)
		}
	}
}
