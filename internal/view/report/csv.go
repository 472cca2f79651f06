package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// CSV writes a line for each row, with the figures of the JSON.
func CSV(w io.Writer, r *record.Record) error {
	lines := [][]string{{"package", "name", "unit", "base", "head", "change", "ci_low", "ci_high", "p", "n", "verdict", "gated", "note", "evidence", "bound"}}
	for _, row := range r.Benchmarks {
		var low, high *float64
		if row.CI != nil {
			low, high = &row.CI[0], &row.CI[1]
		}
		lines = append(lines, []string{
			textCell(row.Package), textCell(row.Name), textCell(row.Unit),
			numberCell(row.Base), numberCell(row.Head), numberCell(row.Change), numberCell(low), numberCell(high), numberCell(row.P),
			strconv.Itoa(row.N), string(row.Verdict), strconv.FormatBool(row.Gated), textCell(row.Note), textCell(string(row.Evidence)), numberCell(row.Bound),
		})
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// textCell keeps a spreadsheet from running a cell as a formula.
func textCell(text string) string {
	text = table.Plain(text)
	if start := strings.TrimLeft(text, " "); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		return "'" + text
	}
	return text
}

func numberCell(value *float64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'g', -1, 64)
}
