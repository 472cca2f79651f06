package report

import (
	"io"
	"strings"

	"github.com/tensorbench/tensorbench/internal/view/table"
)

// page collects a report's blocks, and escapes all text for its format.
type page struct {
	format Format
	blocks []string
}

func (p *page) escape(text string) string {
	if p.format == Markdown {
		return table.EscapeMarkdown(text)
	}
	return table.Plain(text)
}

func (p *page) paragraph(text string) { p.blocks = append(p.blocks, p.escape(text)+"\n") }

// code is escape for a command, which must survive being copied from the rendered page.
func (p *page) code(text string) string {
	text = table.Plain(text)
	if p.format != Markdown {
		return text
	}
	// Only a run of as many backticks can end a code span.
	longest := 0
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	if longest > 0 {
		text = " " + text + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + text + fence
}

func (p *page) headline(text string) {
	line := p.escape(text)
	if p.format == Markdown {
		line = "### " + line
	}
	p.blocks = append(p.blocks, line+"\n")
}

func (p *page) table(title string, t *table.Table) {
	body := t.Text()
	if p.format == Markdown {
		body = t.Markdown()
	}
	switch {
	case title == "":
	case p.format == Markdown:
		body = "**" + p.escape(title) + "**\n\n" + body
	default:
		body = p.escape(title) + "\n" + body
	}
	p.blocks = append(p.blocks, body)
}

// item is a line with lines of detail, such as a stack, under it.
type item struct{ title, detail string }

func (p *page) list(items []item) {
	var out strings.Builder
	for _, it := range items {
		if p.format == Markdown {
			out.WriteString("- ")
		}
		out.WriteString(p.escape(it.title) + "\n")
		if it.detail == "" {
			continue
		}
		// In a Markdown list, an indented block is literal whatever it holds.
		indent := "    "
		if p.format == Markdown {
			indent = "      "
			out.WriteString("\n")
		}
		for line := range strings.SplitSeq(plainLines(it.detail), "\n") {
			out.WriteString(strings.TrimRight(indent+line, " ") + "\n")
		}
	}
	if len(items) > 0 {
		p.blocks = append(p.blocks, out.String())
	}
}

// plainLines is table.Plain for text of several lines.
func plainLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = table.Plain(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

func (p *page) warnings(warnings []string) { p.list(warningItems(warnings)) }

func warningItems(warnings []string) (items []item) {
	for _, warning := range warnings {
		title, detail, _ := strings.Cut(warning, "\n")
		items = append(items, item{"warning: " + title, detail})
	}
	return items
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, strings.Join(p.blocks, "\n"))
	return err
}

// groupBy groups items by key, in order of first appearance.
func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	index := map[string]int{}
	for _, it := range items {
		i, ok := index[key(it)]
		if !ok {
			i, index[key(it)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], it)
	}
	return groups
}
