package checkpointer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/tensorbench/tensorbench/internal/data/ckptfile"
	"github.com/tensorbench/tensorbench/internal/sys/vfs"
	"github.com/tensorbench/tensorbench/tensor"
)

// reader is an open checkpoint file. Its errors name the file.
type reader struct {
	*ckptfile.File
	io.Closer
	path string
}

func openFile(fsys vfs.FS, path string) (*reader, error) {
	f, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	file, err := ckptfile.Open(f, f.Size())
	if err != nil {
		f.Close()
		return nil, inFile(path, err)
	}
	return &reader{file, f, path}, nil
}

// openStored opens a file that must be the checkpoint that its name says.
func (s *Store) openStored(f storedFile) (*reader, error) {
	r, err := openFile(s.fs, f.path)
	switch {
	case err != nil:
		return nil, err
	case r.Foreign:
		err = &CorruptError{File: f.path, Reason: "it is safetensors, but has no manifest or checksums"}
	case r.ID != f.id:
		err = &CorruptError{File: f.path, Reason: fmt.Sprintf("it holds checkpoint %d, so it was renamed", r.ID)}
	default:
		return r, nil
	}
	r.Close()
	return nil, err
}

func (s *Store) openID(ctx context.Context, id int64) (*reader, error) {
	if s.closed.Load() {
		return nil, ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, ext := range []string{plainExt, compressedExt} {
		r, err := s.openStored(storedFile{id, s.path(fileName(id, ext))})
		if !errors.Is(err, fs.ErrNotExist) {
			return r, err
		}
	}
	return nil, s.notFound(fmt.Sprintf("checkpoint %d", id))
}

func (s *Store) notFound(what string) error {
	if _, ok := s.fs.(*vfs.Memory); ok {
		return fmt.Errorf("%s: %w", what, ErrNotFound)
	}
	return fmt.Errorf("%s in %s: %w", what, s.dir, ErrNotFound)
}

func (s *Store) readInfo(f storedFile) (Info, error) {
	r, err := s.openStored(f)
	if err != nil {
		return Info{}, err
	}
	defer r.Close()
	return r.info(), nil
}

func (r *reader) info() Info { return describe(r.path, &r.Summary) }

func (r *reader) find(name string) (ckptfile.Tensor, error) {
	t, ok := r.Lookup(name)
	if !ok {
		return t, fmt.Errorf("tensor %q in %s: %w", name, r.path, ErrNotFound)
	}
	return t, nil
}

func (r *reader) loadOne(ctx context.Context, t ckptfile.Tensor) (tensor.Tensor, error) {
	loaded, err := r.Load(ctx, t)
	if err != nil {
		return tensor.Tensor{}, inFile(r.path, err)
	}
	return loaded[0], nil
}

func (r *reader) loadAll(ctx context.Context) (*Checkpoint, error) {
	loaded, err := r.Load(ctx, r.Tensors...)
	if err != nil {
		return nil, inFile(r.path, err)
	}
	c := &Checkpoint{r.info(), make(map[string]tensor.Tensor, len(loaded))}
	for i, t := range r.Tensors {
		c.Tensors[t.Name] = loaded[i]
	}
	return c, nil
}
