// Package format holds what the readers of dataset files share: their result, their errors and their limits on memory.
//
// A reader blames a file through Corruptf or Unsupportedf, so callers can tell the two apart. It calls
// CheckFits or Allocate before it trusts a size from a file. The caller adds the file's name to the error.
package format

import (
	"errors"
	"fmt"
)

// The kinds of failure. Package dataset exports them.
var (
	ErrCorrupt     = errors.New("malformed data")
	ErrUnsupported = errors.New("unsupported data")
)

// Corruptf returns an error that wraps ErrCorrupt.
func Corruptf(message string, args ...any) error {
	return &kindError{ErrCorrupt, fmt.Sprintf(message, args...)}
}

// Unsupportedf returns an error that wraps ErrUnsupported.
func Unsupportedf(message string, args ...any) error {
	return &kindError{ErrUnsupported, fmt.Sprintf(message, args...)}
}

// kindError keeps the kind's own text out of a message that says it better.
type kindError struct {
	kind    error
	message string
}

func (e *kindError) Error() string { return e.message }
func (e *kindError) Unwrap() error { return e.kind }
