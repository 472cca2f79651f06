package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
	"github.com/tensorbench/tensorbench/results"
)

// Limits about fifty times what 1,000 benchmarks need, which keep a reader within 1 GiB of memory.
const (
	MaxBytes   = 128 << 20
	maxObjects = 1_000_000
	maxValues  = 8_000_000
)

// ErrNotJSON is wrapped by the error for a file that holds no verdict at all.
var ErrNotJSON = errors.New("there is no JSON of tensorbench in it")

// Read reads each verdict in r. Progress lines, a CI system's prefixes and
// other output around them are passed over. Errors start with name.
func Read(name string, r io.Reader) ([]*Record, error) {
	text, err := benchtext.Clean(r, MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if !bytes.Contains(text, []byte(`"schema"`)) {
		return nil, fmt.Errorf("%s: %w: save the standard output of gate --format json", name, ErrNotJSON)
	}
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) > maxObjects || bytes.Count(text, []byte(",")) > maxValues {
		return nil, fmt.Errorf("%s: past the limits of %d objects and lists, and %d values", name, maxObjects, maxValues)
	}
	var records []*Record
	for at := 0; at < len(text); {
		line, _, _ := bytes.Cut(text[at:min(at+maxStrayLine, len(text))], []byte("\n"))
		if !startsVerdict(text[at:]) {
			at += len(line) + 1
			continue
		}
		r, length, err := parseOne(text[at:])
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, 1+bytes.Count(text[:min(at+length, len(text))], []byte("\n")), err)
		}
		records, at = append(records, r), at+length
	}
	if len(records) == 0 {
		return nil, fmt.Errorf("%s: %w: it should start with {\"schema\": 1", name, ErrNotJSON)
	}
	return records, nil
}

const maxStrayLine = 1 << 20

// startsVerdict tells our JSON, with its keys in any order, from a JSON log line.
func startsVerdict(text []byte) bool {
	const blank, lookAhead = " \t\n", 256
	rest, ok := bytes.CutPrefix(bytes.TrimLeft(text[:min(len(text), lookAhead)], " \t"), []byte("{"))
	return ok && slices.ContainsFunc([]string{"schema", "error", "verdict", "warnings", "benchmarks", "unmeasured", "changed_functions", "scaling", "run", "details"}, func(key string) bool {
		return bytes.HasPrefix(bytes.TrimLeft(rest, blank), []byte(`"`+key+`"`))
	})
}

// parseOne also returns where the verdict ends, or where the error is.
func parseOne(text []byte) (*Record, int, error) {
	var doc struct {
		Record
		Error string `json:"error"`
		// A row that does not say otherwise counts.
		Benchmarks []struct {
			results.Row
			Gated *bool `json:"gated"`
		} `json:"benchmarks"`
	}
	dec := json.NewDecoder(bytes.NewReader(text))
	err := dec.Decode(&doc)
	var (
		syntax    *json.SyntaxError
		wrongType *json.UnmarshalTypeError
	)
	switch {
	case doc.Schema > 1:
		return nil, 0, fmt.Errorf("it has schema %d, from a newer tensorbench: upgrade this one", doc.Schema)
	case errors.As(err, &syntax):
		return nil, max(int(syntax.Offset)-1, 0), fmt.Errorf("damaged JSON: %w", err)
	case errors.As(err, &wrongType):
		return nil, int(wrongType.Offset), fmt.Errorf("%q cannot be a %s", wrongType.Field[strings.LastIndex(wrongType.Field, ".")+1:], wrongType.Value)
	case err != nil:
		return nil, len(text) - 1, fmt.Errorf("the JSON is cut off or damaged: %w", err)
	case doc.Error != "":
		return nil, 0, fmt.Errorf("that run has no verdict, as it ended in an error: %s", doc.Error)
	case doc.Schema != 1 || doc.Benchmarks == nil:
		return nil, 0, errors.New(`a verdict needs "schema": 1 and a list of "benchmarks"`)
	}
	rows := make([]results.Row, len(doc.Benchmarks))
	for i, b := range doc.Benchmarks {
		rows[i] = b.Row
		rows[i].Gated = b.Gated == nil || *b.Gated
		switch b.Verdict {
		case results.Regressed, results.Improved, results.Unchanged, results.Inconclusive, results.Added, results.Removed, results.Failed:
		default:
			return nil, 0, fmt.Errorf("row %d has the verdict %q: this needs the JSON of gate, merge or compare", i+1, b.Verdict)
		}
	}
	r := &doc.Record
	claimed := r.Verdict
	if r.Comparison = Sum(rows, r.Warnings); r.Verdict != claimed {
		return nil, 0, fmt.Errorf("its verdict is %q, but its rows add up to %s: it has been edited", claimed, r.Verdict)
	}
	if r.Run != nil && r.Run.Shard != nil {
		if err := r.Run.Shard.Check(); err != nil {
			return nil, 0, err
		}
	}
	return r, int(dec.InputOffset()), nil
}
