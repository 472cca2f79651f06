package format

import (
	"fmt"

	"github.com/tensorbench/tensorbench/tensor"
)

// Contents is what a reader found in a file.
type Contents struct {
	Columns []Column
	Index   []Column // see RowIndex
	Order   []string // of a table's columns of all kinds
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

// RowIndex is why a column is read only by name. As a feature, it would give away the labels of sorted rows.
const RowIndex = "is the index of the rows, as pandas writes it"

// AsideNote tells the user of a column that is read only by name.
func AsideNote(name, why string) string {
	return fmt.Sprintf("column %q %s, and is left out unless you name it", name, why)
}

// Notef adds a note.
func (c *Contents) Notef(message string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(message, args...))
}

// Text is a column of strings, one after another.
type Text struct {
	Name    string
	Data    []byte
	Ends    []int
	IsIndex bool
}
