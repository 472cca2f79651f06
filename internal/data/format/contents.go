package format

import (
	"fmt"

	"github.com/tensorbench/tensorbench/tensor"
)

// Contents is what a reader found in a file.
type Contents struct {
	Columns []Column
	Skipped []Skipped
	Text    []*Text  // only where it was asked for
	Notes   []string // choices that the reader made
}

// Column is a named tensor.
type Column struct {
	Name   string
	Tensor tensor.Tensor
}

// Skipped is a column that cannot be a tensor.
type Skipped struct {
	Name   string
	Reason string
}

// Notef adds a note.
func (c *Contents) Notef(message string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(message, args...))
}

// Text is a column of strings, one after another.
type Text struct {
	Name string
	Data []byte
	Ends []int
}
