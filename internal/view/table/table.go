// Package table prints rows as aligned text or as Markdown. Cells come from
// users' files, so they stay text: they cannot move the cursor or add markup.
//
// Package report builds its pages from these tables.
package table

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Table is a header and its rows. A row may have fewer cells than the header.
type Table struct {
	Header []string
	Right  []int // the columns that hold numbers
	Rows   [][]string
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Text returns the table with its columns aligned by spaces.
func (t *Table) Text() string {
	rows := t.escaped(Plain)
	widths := make([]int, len(t.Header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], displayWidth(cell))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-displayWidth(cell))
			if slices.Contains(t.Right, i) {
				row[i] = padding + cell
			} else {
				row[i] = cell + padding
			}
		}
		out.WriteString(strings.TrimRight(strings.Join(row, "  "), " ") + "\n")
	}
	return out.String()
}

// Markdown returns the table in GitHub's dialect.
func (t *Table) Markdown() string {
	rules := make([]string, len(t.Header))
	for i := range rules {
		rules[i] = "---"
		if slices.Contains(t.Right, i) {
			rules[i] = "--:"
		}
	}
	var out strings.Builder
	for _, row := range slices.Insert(t.escaped(EscapeMarkdown), 1, rules) {
		out.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return out.String()
}

func (t *Table) escaped(escape func(string) string) [][]string {
	var rows [][]string
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		cells := make([]string, len(t.Header))
		for i, cell := range row[:min(len(row), len(cells))] {
			cells[i] = escape(cell)
		}
		rows = append(rows, cells)
	}
	return rows
}

// Plain returns s as one line that a terminal shows and does not obey.
func Plain(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '\t' || r == '\n':
			out.WriteByte(' ')
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
	}
	return out.String()
}

// An @ gets a word joiner, because no escape stops it from notifying that user.
var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "|", `\|`, "[", `\[`, "]", `\]`,
	"$", `\$`, "#", `\#`, "<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8288;",
)

// EscapeMarkdown returns s as one line that Markdown shows literally.
func EscapeMarkdown(s string) string { return markdownEscaper.Replace(Plain(s)) }

func displayWidth(s string) int {
	columns := 0
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
