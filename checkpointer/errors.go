package checkpointer

import (
	"errors"
	"fmt"

	"github.com/tensorbench/tensorbench/internal/data/ckptfile"
)

// Errors of this package wrap these. Test for them with [errors.Is].
var (
	// ErrShape means that a gradient or a buffer does not fit its layer or tensor.
	ErrShape = errors.New("wrong shape")
	// ErrNonFinite means that a value is NaN or Inf, or would become so.
	ErrNonFinite = errors.New("not finite")
	// ErrNothingPending means that no gradient was added since the last flush.
	ErrNothingPending = errors.New("no gradients are pending")
	// ErrNotFound means that there is no such checkpoint or tensor.
	ErrNotFound = errors.New("not found")
	// ErrCorrupt means that a file is damaged. A [CorruptError] says where.
	ErrCorrupt = errors.New("corrupt checkpoint")
	// ErrVersion means that a file is sound but in a newer format.
	ErrVersion = ckptfile.ErrVersion
	// ErrLocked means that another writer has the folder open.
	ErrLocked = errors.New("another writer has the store open")
	// ErrReadOnly means that the store was opened with StoreOptions.ReadOnly.
	ErrReadOnly = errors.New("the store is read-only")
	// ErrClosed means that the store was closed.
	ErrClosed = errors.New("the store is closed")
)

// CorruptError describes damage to a file. It wraps [ErrCorrupt].
type CorruptError struct {
	File   string
	Tensor string // empty if the damage is to the header or the file's length
	Reason string
}

func (e *CorruptError) Error() string {
	if e.Tensor == "" {
		return fmt.Sprintf("%v %s: %s", ErrCorrupt, e.File, e.Reason)
	}
	return fmt.Sprintf("%v %s: tensor %q: %s", ErrCorrupt, e.File, e.Tensor, e.Reason)
}

// Unwrap returns [ErrCorrupt].
func (e *CorruptError) Unwrap() error { return ErrCorrupt }

// inFile adds the file's name to an error from package ckptfile.
func inFile(path string, err error) error {
	if damage, ok := errors.AsType[*ckptfile.Damage](err); ok {
		return &CorruptError{File: path, Tensor: damage.Tensor, Reason: damage.Reason}
	}
	if errors.Is(err, ErrVersion) {
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}
