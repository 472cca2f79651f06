package report

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/png"
	"io"
	"slices"
	"strconv"

	"github.com/tensorbench/tensorbench/internal/analysis/census"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// mostClassRows keeps a table short enough to read. The JSON has all classes.
const mostClassRows = 1000

// splitTables sets the splits side by side. What they share stands once.
func splitTables(splits []census.Split) []*table.Table {
	sizes := &table.Table{Header: []string{"split", "files", "samples"}, Right: []int{1, 2}}
	fields := &table.Table{Header: []string{"field", "type", "shape", ""}}
	skipped := &table.Table{Header: []string{"not a field", "because", ""}}
	notes := &table.Table{Header: []string{"notes", ""}}
	var labelled []string
	shared := sharedRows{}
	for _, s := range splits {
		sizes.Add(splitName(s), strconv.Itoa(s.Files), strconv.Itoa(s.Samples))
		for _, f := range s.Fields {
			shared.add(fields, s, f.Name, f.DType, fmt.Sprint(f.Shape))
			if len(f.Classes) > 0 && len(labelled) < census.MostCounted && !slices.Contains(labelled, f.Name) {
				labelled = append(labelled, f.Name)
			}
		}
		for _, c := range s.Skipped {
			shared.add(skipped, s, c.Name, c.Reason)
		}
		for _, note := range s.Notes {
			shared.add(notes, s, note)
		}
	}
	tables := []*table.Table{sizes, markPartial(fields, splits)}
	for _, name := range labelled {
		tables = append(tables, classTable(splits, name))
	}
	return append(tables, markPartial(skipped, splits), markPartial(notes, splits))
}

func splitName(s census.Split) string {
	if s.Name == "" {
		return "all"
	}
	return s.Name
}

// sharedRows holds the place of each row that splits may share.
type sharedRows map[sharedRow]int

type sharedRow struct {
	table *table.Table
	cells [3]string
}

// add adds a row once. Its last cell lists the splits that have it.
func (rows sharedRows) add(t *table.Table, s census.Split, cells ...string) {
	key := sharedRow{table: t}
	copy(key.cells[:], cells)
	if i, ok := rows[key]; ok {
		t.Rows[i][len(cells)] += ", " + s.Name
		return
	}
	rows[key] = len(t.Rows)
	t.Add(append(cells, s.Name)...)
}

// markPartial keeps the list of splits only in rows that some split lacks.
func markPartial(t *table.Table, splits []census.Split) *table.Table {
	all, last := splits[0].Name, len(t.Header)-1
	for _, s := range splits[1:] {
		all += ", " + s.Name
	}
	for _, row := range t.Rows {
		if row[last] == all {
			row[last] = ""
		} else {
			t.Header[last] = "only in"
		}
	}
	if t.Header[last] == "" {
		t.Header = t.Header[:last]
		for i := range t.Rows {
			t.Rows[i] = t.Rows[i][:last]
		}
	}
	return t
}

func classTable(splits []census.Split, field string) *table.Table {
	t := &table.Table{Header: []string{field, "class"}, Right: []int{0}}
	type class struct {
		number int64
		name   string
	}
	var classes []class
	counts, bad := map[class][]string{}, slices.Repeat([]string{"0"}, len(splits))
	for i, s := range splits {
		t.Header, t.Right = append(t.Header, splitName(s)), append(t.Right, i+2)
		at := slices.IndexFunc(s.Fields, func(f census.Field) bool { return f.Name == field })
		if at < 0 {
			continue
		}
		bad[i] = strconv.Itoa(s.Fields[at].Bad)
		for _, c := range s.Fields[at].Classes {
			key := class{c.Number, c.Name}
			if counts[key] == nil {
				classes, counts[key] = append(classes, key), slices.Repeat([]string{"0"}, len(splits))
			}
			if counts[key][i] = ""; c.Samples != nil {
				counts[key][i] = strconv.Itoa(*c.Samples)
			}
		}
	}
	slices.SortStableFunc(classes, func(a, b class) int { return cmp.Compare(a.number, b.number) })
	for _, c := range classes[:min(len(classes), mostClassRows)] {
		t.Add(append([]string{strconv.FormatInt(c.number, 10), c.name}, counts[c]...)...)
	}
	if more := len(classes) - mostClassRows; more > 0 {
		t.Add(append([]string{"", fmt.Sprintf("and %d more", more)}, make([]string, len(splits))...)...)
	}
	if slices.ContainsFunc(bad, func(count string) bool { return count != "0" }) {
		t.Add(append([]string{"", "(bad samples)"}, bad...)...)
	}
	return t
}

// HTML writes one file that loads nothing, with a sheet of each split's first shuffled batch.
func (r *Data) HTML(w io.Writer) error {
	layout, err := template.New("data.html").Funcs(template.FuncMap{"png": dataURL, "plain": table.Plain}).ParseFS(web, "web/data.html")
	if err != nil {
		return err
	}
	style, err := web.ReadFile("web/page.css")
	if err != nil {
		return err
	}
	return layout.Execute(w, map[string]any{"Title": r.File, "Style": template.CSS(style), "Tables": r.tables(), "Splits": r.Splits})
}

func dataURL(img image.Image) (template.URL, error) {
	var data bytes.Buffer
	err := png.Encode(&data, img)
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(data.Bytes())), err
}
