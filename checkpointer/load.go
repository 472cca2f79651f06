package checkpointer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/tensorbench/tensorbench/internal/data/ckptfile"
	"github.com/tensorbench/tensorbench/internal/sys/vfs"
	"github.com/tensorbench/tensorbench/tensor"
)

// Get loads and verifies the checkpoint with this ID.
func (s *Store) Get(ctx context.Context, id int64) (*Checkpoint, error) {
	r, err := s.openID(ctx, id)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.loadAll(ctx)
}

// Latest loads and verifies the checkpoint that was saved last. An empty store
// gives [ErrNotFound]. A damaged checkpoint is an error; see [Store.LatestGood].
func (s *Store) Latest(ctx context.Context) (*Checkpoint, error) {
	c, _, err := s.latest(ctx, false)
	return c, err
}

// LatestGood loads the newest checkpoint that is not damaged, and says which
// newer ones it skipped. If all are damaged the error wraps [ErrCorrupt], not
// [ErrNotFound]. A file that cannot be read, or is in a newer format, is an
// error and is not skipped.
func (s *Store) LatestGood(ctx context.Context) (c *Checkpoint, skipped []*CorruptError, err error) {
	return s.latest(ctx, true)
}

func (s *Store) latest(ctx context.Context, fallBack bool) (c *Checkpoint, skipped []*CorruptError, err error) {
	err = s.withFiles(ctx, func(files []storedFile) error {
		skipped = nil
		for _, f := range slices.Backward(files) {
			r, err := s.openStored(f)
			if err == nil {
				c, err = r.loadAll(ctx)
				r.Close()
			}
			damage, ok := errors.AsType[*CorruptError](err)
			if !ok || !fallBack {
				return err
			}
			skipped = append(skipped, damage)
		}
		if len(skipped) > 0 {
			return fmt.Errorf("no stored checkpoint is sound; the newest of %d: %w", len(skipped), skipped[0])
		}
		return s.notFound("latest checkpoint")
	})
	return c, skipped, err
}

// withFiles calls use with the folder's listing, and again with a new listing
// if a writer pruned a file from under it.
func (s *Store) withFiles(ctx context.Context, use func([]storedFile) error) error {
	files, err := s.files(ctx)
	for err == nil {
		useErr := use(files)
		if !errors.Is(useErr, fs.ErrNotExist) {
			return useErr
		}
		old := files
		if files, err = s.files(ctx); err == nil && slices.Equal(files, old) {
			return useErr
		}
	}
	return err
}

// Best loads and verifies the checkpoint that StoreOptions.BestMetric ranks first.
// Of equals, that is the oldest.
func (s *Store) Best(ctx context.Context) (*Checkpoint, error) {
	if s.rules.BestMetric == "" {
		return nil, errors.New("the store has no rule BestMetric")
	}
	infos, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, len(infos))
	for i, info := range infos {
		scores[i] = s.rules.score(info)
	}
	best := bestOf(scores)
	if best < 0 {
		return nil, s.notFound(fmt.Sprintf("checkpoint with the metric %q", s.rules.BestMetric))
	}
	return s.Get(ctx, infos[best].ID)
}

// Info describes one checkpoint. It reads and verifies only the header.
func (s *Store) Info(ctx context.Context, id int64) (Info, error) {
	r, err := s.openID(ctx, id)
	if err != nil {
		return Info{}, err
	}
	defer r.Close()
	return r.info(), nil
}

// List describes the checkpoints, oldest first. If some headers cannot be read,
// it returns the rest, and an error that names those files.
func (s *Store) List(ctx context.Context) ([]Info, error) {
	infos, unreadable, err := s.list(ctx)
	if err == nil {
		err = errors.Join(unreadable...)
	}
	return infos, err
}

func (s *Store) list(ctx context.Context) (infos []Info, unreadable []error, err error) {
	err = s.withFiles(ctx, func(files []storedFile) (vanished error) {
		infos, unreadable = nil, nil
		for _, f := range files {
			if err := ctx.Err(); err != nil {
				return err
			}
			switch info, err := s.readInfo(f); {
			case err == nil:
				infos = append(infos, info)
			case errors.Is(err, fs.ErrNotExist):
				vanished = err
			default:
				unreadable = append(unreadable, err)
			}
		}
		return vanished
	})
	return infos, unreadable, err
}

// LoadInto fills the tensors of dst from those of the same name in a checkpoint,
// and verifies them. It reads no others. A missing name or a different type or
// shape is refused before dst changes; after any other error, dst holds junk.
func (s *Store) LoadInto(ctx context.Context, id int64, dst map[string]tensor.Tensor) (Info, error) {
	r, err := s.openID(ctx, id)
	if err != nil {
		return Info{}, err
	}
	defer r.Close()
	var wanted []ckptfile.Tensor
	var buffers []tensor.Tensor
	for _, name := range slices.Sorted(maps.Keys(dst)) {
		t, err := r.find(name)
		if err != nil {
			return Info{}, err
		}
		if buffer := dst[name]; buffer.DType() != t.DType || !slices.Equal(buffer.Shape(), t.Shape) {
			return Info{}, fmt.Errorf("%w: tensor %q in %s is %v%v, but its buffer is %v", ErrShape, name, r.path, t.DType, t.Shape, buffer)
		}
		wanted, buffers = append(wanted, t), append(buffers, dst[name])
	}
	if err := r.Fill(ctx, wanted, buffers); err != nil {
		return Info{}, inFile(r.path, err)
	}
	return r.info(), nil
}

// Tensor loads and verifies one tensor of a checkpoint, and reads no other.
func (s *Store) Tensor(ctx context.Context, id int64, name string) (tensor.Tensor, error) {
	r, err := s.openID(ctx, id)
	if err != nil {
		return tensor.Tensor{}, err
	}
	defer r.Close()
	t, err := r.find(name)
	if err != nil {
		return tensor.Tensor{}, err
	}
	return r.loadOne(ctx, t)
}

// Replay loads and verifies the layers of a checkpoint one at a time, in name
// order, and gives each to visit to keep. It stops at the first error.
func (s *Store) Replay(ctx context.Context, id int64, visit func(name string, t tensor.Tensor) error) error {
	r, err := s.openID(ctx, id)
	if err != nil {
		return err
	}
	defer r.Close()
	for _, t := range r.Tensors {
		loaded, err := r.loadOne(ctx, t)
		if err == nil {
			err = visit(t.Name, loaded)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Verify checks every byte of a checkpoint, in a few MiB of memory. It returns
// one [*CorruptError] for each damaged tensor, joined by [errors.Join].
func (s *Store) Verify(ctx context.Context, id int64) error {
	r, err := s.openID(ctx, id)
	if err != nil {
		return err
	}
	defer r.Close()
	err = inFile(r.path, r.Fill(ctx, r.Tensors, nil))
	if !errors.Is(err, ErrCorrupt) {
		return err
	}
	var each []error
	for i := range r.Tensors {
		each = append(each, inFile(r.path, r.Fill(ctx, r.Tensors[i:i+1], nil)))
	}
	if all := errors.Join(each...); all != nil {
		return all
	}
	return err // bytes that change between two readings are damage too
}

// LoadFile loads one file outside a store: a checkpoint, which it verifies, or
// any safetensors file. The latter has no checksums, so its Checksum is empty.
func LoadFile(ctx context.Context, path string) (*Checkpoint, error) {
	r, err := openFile(vfs.Disk{}, path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.loadAll(ctx)
}
