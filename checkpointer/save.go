package checkpointer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tensorbench/tensorbench/internal/data/ckptfile"
	"github.com/tensorbench/tensorbench/internal/data/fanout"
	"github.com/tensorbench/tensorbench/tensor"
)

// Save stores the tensors as a new checkpoint. When it returns nil, the
// checkpoint will survive a crash or a loss of power; after an error, the
// earlier checkpoints are untouched. The tensors are not copied, and must not
// change until Save returns.
//
// If an earlier [Store.SaveAsync] failed unnoticed, Save returns that error and
// stores nothing.
func (s *Store) Save(ctx context.Context, tensors map[string]tensor.Tensor, opts ...SaveOption) (Info, error) {
	return s.save(ctx, tensors, newLabels(0, opts))
}

func (s *Store) save(ctx context.Context, tensors map[string]tensor.Tensor, l labels) (Info, error) {
	draft, err := s.begin(ctx, tensors, l)
	if err != nil {
		return Info{}, err
	}
	defer s.endTurn()
	return s.commit(ctx, draft)
}

// SaveAsync is like [Store.Save], but returns once it has copied the tensors,
// and writes the copy in the background. It first waits for the save before it.
// The memory of the copy is kept for the next call.
//
// The checkpoint is durable, and can be loaded, once [Store.Wait] returns nil.
// If the writing fails, the next Wait, Save, SaveAsync or Close returns the
// error. Cancelling ctx after SaveAsync has returned does not stop the writing.
func (s *Store) SaveAsync(ctx context.Context, tensors map[string]tensor.Tensor, opts ...SaveOption) error {
	draft, err := s.begin(ctx, tensors, newLabels(0, opts))
	if err != nil {
		return err
	}
	if err := s.stage(ctx, draft.Data); err != nil {
		s.endTurn()
		return err
	}
	go func() {
		defer s.endTurn()
		if _, err := s.commit(context.WithoutCancel(ctx), draft); err != nil {
			s.asyncErr = fmt.Errorf("an earlier asynchronous save failed: %w", err)
		}
	}()
	return nil
}

// Wait returns when no save is under way. It returns the error of a failed
// [Store.SaveAsync] that no other call has returned.
func (s *Store) Wait(ctx context.Context) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	s.endTurn()
	return nil
}

// takeTurn holds the turn only if it returns nil.
func (s *Store) takeTurn(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	err := s.asyncErr
	if err != nil {
		s.asyncErr = nil
		s.endTurn()
	}
	return err
}

func (s *Store) endTurn() { <-s.turn }

// begin takes the turn and checks what is to be saved.
func (s *Store) begin(ctx context.Context, tensors map[string]tensor.Tensor, l labels) (draft *ckptfile.Draft, err error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	switch {
	case s.closed.Load():
		err = ErrClosed
	case s.opts.ReadOnly:
		err = fmt.Errorf("%s: %w", s.dir, ErrReadOnly)
	case len(tensors) == 0 && len(l.metadata) == 0:
		// It would push a real checkpoint out.
		err = errors.New("there are no tensors and no metadata to save")
	default:
		m := ckptfile.Manifest{ID: s.nextID, Step: l.step, Time: time.Now().UTC(), Metrics: l.metrics, Gradient: l.gradient}
		draft, err = ckptfile.NewDraft(m, tensors, l.metadata, s.opts.Compress)
	}
	if err != nil {
		s.endTurn()
	}
	return draft, err
}

// stage replaces each slice of data with a copy in the staging buffer.
func (s *Store) stage(ctx context.Context, data [][]byte) error {
	total := 0
	for _, d := range data {
		total += len(d)
	}
	if total > len(s.staging) {
		s.staging = make([]byte, total)
	}
	const pieceSize = 4 << 20
	var pieces [][2][]byte
	at := 0
	for i, d := range data {
		data[i] = s.staging[at:][:len(d)]
		for src := range slices.Chunk(d, pieceSize) {
			pieces = append(pieces, [2][]byte{s.staging[at:], src})
			at += len(src)
		}
	}
	return fanout.Each(ctx, fanout.Workers(total/pieceSize), len(pieces), func(_, i int) error {
		copy(pieces[i][0], pieces[i][1])
		return nil
	})
}

// commit makes the draft durable under its final name, and only then prunes.
func (s *Store) commit(ctx context.Context, draft *ckptfile.Draft) (Info, error) {
	ext := plainExt
	if s.opts.Compress {
		ext = compressedExt
	}
	id := s.nextID
	temp, final := s.path(tempName), s.path(fileName(id, ext))
	var summary *ckptfile.Summary
	err := s.writeSynced(temp, func(w io.WriterAt) (err error) {
		summary, err = draft.Write(ctx, w)
		return err
	})
	if err == nil {
		err = s.fs.Rename(temp, final)
	}
	if err != nil {
		_ = s.remove(temp) // frees the space; if it fails, the next save reuses the name
		return Info{}, fmt.Errorf("saving checkpoint %d: %w", id, err)
	}
	// Readers can now see this ID, so the next save must not take it.
	s.nextID++
	if err := s.fs.SyncDir(s.dir); err != nil {
		_ = s.remove(final) // if it stays, it is at least whole
		return Info{}, fmt.Errorf("saving checkpoint %d: %w", id, err)
	}
	info := describe(final, summary)
	s.scores[id], s.holdsNaN[id] = s.rules.score(info), draft.HoldsNaN()
	// The save has succeeded whatever happens here. Were it reported as failed,
	// an accumulator would keep its gradients and count them twice.
	if s.pruneErr = s.prune(); s.pruneErr != nil {
		s.pruneErr = fmt.Errorf("deleting old checkpoints: %w", s.pruneErr)
	}
	return info, nil
}

func (s *Store) writeSynced(path string, write func(io.WriterAt) error) error {
	f, err := s.fs.Create(path)
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		err = f.Sync()
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	return err
}
