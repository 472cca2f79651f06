package csv

import (
	"bytes"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// readText goes over the rows once more, for the cells of some columns. The first pass has found any error.
func readText(chunks []*chunk, columns map[int]*format.Text) {
	for _, c := range chunks {
		for at := c.from; at < c.to && len(columns) > 0; {
			if next, blank := c.blankRow(at); blank {
				at = next
				continue
			}
			for i, last := 0, false; !last; i++ {
				var cell []byte
				if cell, at, last, _ = c.cell(at); columns[i] != nil {
					text := columns[i]
					text.Data = append(text.Data, bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))...)
					text.Ends = append(text.Ends, len(text.Data))
				}
			}
		}
	}
}
