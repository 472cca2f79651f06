package benchtext

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"
)

// Limits far above real use, which keep a reader within 1 GiB of memory.
const (
	maxSeries    = 200_000
	maxValues    = 5_000_000
	maxUnits     = 200 // of one benchmark
	maxPackages  = 10_000
	maxFailures  = 20_000
	maxNameBytes = 1000
	maxConfigs   = 16 // distinct values kept of one key
)

// Read parses r. Errors start with source and the line number.
// An Output without benchmarks is no error: the caller knows what it expected.
func Read(source string, r io.Reader) (*Output, error) {
	text, err := decode(r, MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	rd := &reader{
		out: &Output{
			Source: source,
			Units:  map[string]Unit{},
			Config: map[string][]string{},
			byID:   map[ID]*Benchmark{},
		},
		byPackage: map[string]*stream{},
	}
	if err := rd.readAll(text); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", source, rd.lineNumber, err)
	}
	return rd.out, nil
}

// reader sends each line to the stream that it belongs to, and collects what they find.
type reader struct {
	out            *Output
	undecorator    undecorator
	format         benchfmt.Reader
	streams        []*stream
	byPackage      map[string]*stream // "" is plain text; -json interleaves packages
	lineNumber     int
	series, values int
}

func (r *reader) readAll(text io.Reader) error {
	lines := &lineSplitter{emit: r.readLine}
	if _, err := io.Copy(lines, text); err != nil {
		return err
	}
	if err := lines.finish(); err != nil {
		return err
	}
	for _, s := range r.streams {
		if err := s.finish(); err != nil {
			return err
		}
	}
	return nil
}

// event is a line of go test -json. Its Test field is often missing, so names come from the text.
type event struct{ Action, Package, Output string }

func (r *reader) readLine(line string) error {
	r.lineNumber++
	line = r.undecorator.clean(line)
	if len(r.streams) > maxPackages {
		return fmt.Errorf("more than the limit of %d packages", maxPackages)
	}
	start := strings.IndexByte(line, '{')
	if start < 0 || !strings.Contains(line, `"Action":`) {
		return r.stream("").readLine(line)
	}
	var e event
	if err := json.Unmarshal([]byte(line[start:]), &e); err != nil {
		if start == 0 && len(r.streams) > 0 && r.streams[len(r.streams)-1].json {
			return fmt.Errorf("damaged go test -json event: %w", err)
		}
		return r.stream("").readLine(line)
	}
	switch e.Action {
	case "output":
		s := r.stream(e.Package)
		s.json = true
		_, err := s.pieces.Write([]byte(e.Output))
		return err
	case "fail":
		r.stream(e.Package).sawFail = true
		return nil
	case "start", "run", "pause", "cont", "pass", "bench", "skip", "attr", "artifacts", "build-output", "build-fail":
		return nil
	}
	return r.stream("").readLine(line) // JSON that a benchmark printed
}

func (r *reader) stream(pkg string) *stream {
	s := r.byPackage[pkg]
	if s == nil {
		s = &stream{reader: r, pkg: pkg, named: pkg != ""}
		s.pieces.emit = s.readLine
		r.byPackage[pkg] = s
		r.streams = append(r.streams, s)
	}
	return s
}

// parse gives one line to benchfmt.
func (r *reader) parse(line string) []benchfmt.Record {
	r.format.Reset(strings.NewReader(line), r.out.Source)
	var records []benchfmt.Record
	for r.format.Scan() {
		records = append(records, r.format.Result())
	}
	return records
}

func (r *reader) addResult(id ID, result *benchfmt.Result) error {
	if len(id.Name) > maxNameBytes || len(id.Package) > maxNameBytes {
		return fmt.Errorf("a name is longer than the limit of %d bytes", maxNameBytes)
	}
	b := r.out.byID[id]
	if b == nil {
		b = &Benchmark{ID: ID{id.Package, strings.Clone(id.Name)}}
		r.out.byID[b.ID] = b
		r.out.Benchmarks = append(r.out.Benchmarks, b)
	}
	for _, v := range result.Values {
		value, unit := benchunit.Tidy(v.Value, v.Unit) // benchfmt leaves the unit of a zero as it was
		s := b.Find(unit)
		if s == nil {
			s = &Series{Unit: unit}
			b.Series = append(b.Series, s)
			r.series++
		}
		if math.IsNaN(value) || math.Abs(value) > 1e150 { // larger values overflow when squared
			s.NonFinite++
		} else {
			s.Values = append(s.Values, value)
		}
		if r.values++; r.values > maxValues || r.series > maxSeries || len(b.Series) > maxUnits || len(unit) > maxNameBytes {
			return fmt.Errorf("past the limits of %d values, %d rows, %d units a benchmark and %d bytes a unit",
				maxValues, maxSeries, maxUnits, maxNameBytes)
		}
	}
	return nil
}

func (r *reader) addUnreached(id ID) error {
	if r.series++; r.series > maxSeries || len(id.Name) > maxNameBytes {
		return fmt.Errorf("past the limits of %d rows and %d bytes a name", maxSeries, maxNameBytes)
	}
	r.out.Unreached = append(r.out.Unreached, ID{id.Package, strings.Clone(id.Name)})
	return nil
}

func (r *reader) addUnitLine(line string) error {
	if !strings.Contains(line, " better=") && !strings.Contains(line, " assume=") {
		return nil // a print that happens to start with "Unit"
	}
	for _, record := range r.parse(line) {
		switch record := record.(type) {
		case *benchfmt.SyntaxError:
			return fmt.Errorf("bad Unit line: %s", record.Msg)
		case *benchfmt.UnitMetadata:
			unit := r.out.Units[record.Unit]
			switch record.Key {
			case "better":
				if record.Value != "higher" && record.Value != "lower" {
					return fmt.Errorf("bad Unit line: better=%s is neither higher nor lower", record.Value)
				}
				unit.Better = record.Value
			case "assume":
				unit.Exact = record.Value == "exact"
			}
			r.out.Units[record.Unit] = unit
		}
	}
	if len(r.format.Units()) > maxFailures {
		return fmt.Errorf("more than the limit of %d Unit declarations", maxFailures)
	}
	return nil
}

func (r *reader) addConfig(key, value string) {
	if seen := r.out.Config[key]; len(seen) < maxConfigs && !slices.Contains(seen, value) {
		r.out.Config[key] = append(seen, value)
	}
}
