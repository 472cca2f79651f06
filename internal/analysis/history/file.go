package history

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const (
	formatVersion = 1
	extension     = ".run"
	maxFileBytes  = 128 << 20
	none          = "-"
	confirmedMark = "confirmed"
)

// firstLine is JSON. Rows lets a reader see that a file is cut off.
type firstLine struct {
	Format int `json:"tensorbench-history"`
	Header
	Rows int `json:"rows"`
}

// Encode returns the run's file. Its name comes from its content, so writers
// never collide, and recording one result twice keeps it once.
func (r *Run) Encode() (name string, data []byte, err error) {
	if data, err = json.Marshal(firstLine{formatVersion, r.Header, len(r.Rows)}); err != nil {
		return "", nil, err
	}
	out, pkg := bytes.NewBuffer(append(data, '\n')), ""
	number := func(v float64, digits int) string {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return none
		}
		return strconv.FormatFloat(v, 'g', digits, 64)
	}
	for _, row := range r.Rows {
		if strings.ContainsAny(row.Package+row.Name+row.Unit, "\t\r\n") {
			return "", nil, fmt.Errorf("%q has a tab or a line end in it, which no benchmark's name has", row.Key)
		}
		if row.Package != pkg {
			pkg = row.Package
			fmt.Fprintf(out, "pkg\t%s\n", pkg)
		}
		fmt.Fprintf(out, "%s\t%s\t%s", row.Name, row.Unit, number(row.Value, 10))
		if row.Paired {
			fmt.Fprintf(out, "\t%s\t%s", number(row.Size, 5), number(row.Error, 3))
		}
		if row.Paired && row.Confirmed {
			out.WriteString("\t" + confirmedMark)
		}
		out.WriteByte('\n')
	}
	if out.Len() > maxFileBytes {
		return "", nil, fmt.Errorf("the run is larger than the limit of %d MiB", maxFileBytes>>20)
	}
	return fmt.Sprintf("%s-%.10x%s", r.Time.UTC().Format("20060102"), sha256.Sum256(out.Bytes()), extension), out.Bytes(), nil
}

// Decode reads a run's file, also after git or an editor has changed its line ends.
func Decode(name string, data []byte) (*Run, error) {
	first, rest, _ := strings.Cut(strings.TrimPrefix(string(data), "\ufeff"), "\n")
	var head firstLine
	err := json.Unmarshal([]byte(first), &head)
	switch {
	case head.Format > formatVersion:
		return nil, fmt.Errorf("%s has format %d, from a newer tensorbench: upgrade this one", name, head.Format)
	case err != nil || head.Format < 1 || head.Commit == "":
		return nil, fmt.Errorf("%s:1: this is not the first line of a recorded run; restore the file or delete it", name)
	}
	run := &Run{Header: head.Header, Rows: make([]Row, 0, min(max(head.Rows, 0), 1<<16))}
	pkg, number := "", 1
	var fields [7]string
	for line := range strings.Lines(rest) {
		number++
		count := 0
		for field := range strings.SplitSeq(strings.TrimRight(line, "\r\n"), "\t") {
			if fields[count] = field; count == len(fields)-1 {
				count++
				break
			}
			count++
		}
		switch {
		case !strings.HasSuffix(line, "\n"):
			err = errors.New("the file is cut off")
		case count == 1 && fields[0] == "":
		case count == 2 && fields[0] == "pkg":
			pkg = fields[1]
		case len(run.Rows) >= min(head.Rows, maxRows):
			err = fmt.Errorf("there are more rows than the first line says, or than the limit of %d", maxRows)
		default:
			row := Row{}
			row.Package = pkg
			err = row.decode(fields[:count])
			run.Rows = append(run.Rows, row)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w; restore the file or delete it", name, number, err)
		}
	}
	if len(run.Rows) != head.Rows {
		return nil, fmt.Errorf("%s:%d: the file is cut off after %d of %d rows; restore it or delete it", name, number, len(run.Rows), head.Rows)
	}
	return run, nil
}

const maxRows = 1_000_000

func (row *Row) decode(fields []string) (err error) {
	row.Paired, row.Confirmed = len(fields) > 3, len(fields) == 6 && fields[5] == confirmedMark
	if len(fields) != 3 && len(fields) != 5 && !row.Confirmed {
		return fmt.Errorf("a row has 3 or 5 fields, or a sixth that is %q", confirmedMark)
	}
	number := func(text string, missing float64) float64 {
		if text == none {
			return missing
		}
		v, bad := strconv.ParseFloat(text, 64)
		if bad != nil || math.IsNaN(v) || math.Abs(v) > 1e150 {
			err = fmt.Errorf("%.40q is not a finite number", text)
		}
		return v
	}
	row.Name, row.Unit, row.Value = fields[0], fields[1], number(fields[2], math.NaN())
	if row.Paired {
		row.Size, row.Error = number(fields[3], 0), math.Abs(number(fields[4], math.Inf(1)))
	}
	return err
}
