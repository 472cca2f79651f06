// Package report shows what each command found, in a terminal, in a browser and in CI systems.
//
// A view only formats: it decides no verdict. Names and notes are users' text, so each view escapes
// them for its own format. The golden files in testdata show each view.
package report

import (
	"encoding/json"
	"io"
)

// Format is a form of standard output that every command has.
type Format string

const (
	Text     Format = "text"
	Markdown Format = "markdown"
	JSON     Format = "json"
)

// schema is the version of every command's JSON.
const schema = 1

func writeJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

// Error writes the JSON of a command that has no result, on one line.
func Error(w io.Writer, cause error) error {
	return json.NewEncoder(w).Encode(struct {
		Schema int    `json:"schema"`
		Error  string `json:"error"`
	}{schema, cause.Error()})
}
