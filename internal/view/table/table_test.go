package table

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func sample() *Table {
	t := &Table{Header: []string{"name", "n"}, Right: []int{1}}
	t.Add("表", "100")
	t.Add("a|<b>\x1b[2J")
	return t
}

func TestText(t *testing.T) {
	want := "name            n\n" +
		"表            100\n" +
		`a|<b>\x1b[2J` + "\n"
	if diff := cmp.Diff(want, sample().Text()); diff != "" {
		t.Error(diff)
	}
}

func TestMarkdown(t *testing.T) {
	want := "| name | n |\n| --- | --: |\n| 表 | 100 |\n" + `| a\|&lt;b&gt;\\x1b\[2J |  |` + "\n"
	if diff := cmp.Diff(want, sample().Markdown()); diff != "" {
		t.Error(diff)
	}
}
