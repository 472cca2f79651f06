package benchtext

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/perf/benchfmt"
)

const numbersPattern = `\d+(?:\s+(?:[-+]?[\d.]+(?:[eE][-+]?\d+)?|NaN|[-+]?Inf)\s+[^\s\d]\S*)+$`

var (
	// The numbers of a result, when a benchmark's prints came between them and the name.
	trailingNumbers = regexp.MustCompile(numbersPattern)
	// A whole result, when a print without a line end came before it.
	trailingResult = regexp.MustCompile(`Benchmark\S*\s+` + numbersPattern)
	wholeResult    = regexp.MustCompile(`^Benchmark\S*\s+` + numbersPattern)
	loggedLine     = regexp.MustCompile(`^\s*\S+\.go:\d+: `)
	packageTrailer = regexp.MustCompile(`^(ok|FAIL)\s+(\S+)\s+([\d.]+s|\(cached\)|\[[a-z ]+\])`)
)

// stream follows the text of one go test run, line by line.
type stream struct {
	*reader
	pieces lineSplitter // joins the Output pieces of -json
	json   bool
	pkg    string
	named  bool // its events name the package; those of a bare go tool test2json do not

	// Go prints a name and a tab, runs the benchmark, and then prints the numbers.
	// current is that name; awaited says that its numbers are still owed.
	current string
	awaited bool

	section
}

func (s *stream) readLine(line string) error {
	text := strings.TrimSpace(line)
	if name, rest := cutBenchmarkName(strings.TrimLeft(line, " \t")); name != "" {
		return s.readNamed(name, rest)
	}
	if key, value, ok := strings.Cut(text, ":"); ok && s.readConfig(key, strings.TrimSpace(value)) {
		return nil
	}
	if name, ok := strings.CutPrefix(text, UnreachedMark); ok && len(s.out.Config[PairingKey]) > 0 {
		return s.addUnreached(ID{s.pkg, name})
	}
	if strings.HasPrefix(text, "Unit ") {
		return s.addUnitLine(text)
	}
	if strings.HasPrefix(text, "ok") || strings.HasPrefix(text, "FAIL") {
		if m := packageTrailer.FindStringSubmatch(text); m != nil {
			s.sawFail = s.sawFail || m[1] == "FAIL"
			if strings.HasPrefix(m[3], "[") {
				s.crash = strings.Trim(m[3], "[]")
			}
			return s.endSection(m[2])
		}
	}
	if found, err := s.readDisplaced(line); found || err != nil {
		return err
	}
	return s.readStatus(line)
}

// cutBenchmarkName takes a lower-case letter after "Benchmark", as in a print of "Benchmarking", only in a whole result.
// Go writes no such name, but other programs do.
func cutBenchmarkName(line string) (name, rest string) {
	after, ok := strings.CutPrefix(line, "Benchmark")
	if first, _ := utf8.DecodeRuneInString(after); !ok || unicode.IsLower(first) && !wholeResult.MatchString(strings.TrimSpace(line)) {
		return "", ""
	}
	end := strings.IndexFunc(line, unicode.IsSpace)
	if end < 0 {
		end = len(line)
	}
	return line[:end], line[end:]
}

// readNamed reads a line that starts with a benchmark's name.
func (s *stream) readNamed(name, rest string) error {
	result, problem := s.parseResult(name, rest)
	byGo := strings.HasPrefix(strings.TrimLeft(rest, " "), "\t")
	if problem == "" {
		if byGo && name != s.current {
			s.abandon()
		}
		return s.record(name, result)
	}
	if byGo {
		s.abandon()
	}
	if !s.awaited {
		s.current, s.awaited = name, byGo
		s.logged = nil
	}
	text := strings.TrimSpace(rest)
	// A print may start with a number too, but then the result's own numbers follow it.
	afterCount := strings.TrimLeft(text, "0123456789,.")
	startsWithCount := afterCount != text && strings.TrimSpace(afterCount) != afterCount
	if startsWithCount && strings.Contains(text, "/op") && !trailingNumbers.MatchString(afterCount) {
		return fmt.Errorf("damaged result of %s: %s", name, problem)
	}
	if found, err := s.readDisplaced(rest); found || err != nil {
		return err
	}
	return s.readStatus(rest)
}

// readDisplaced reads a result that prints have pushed out of its place.
func (s *stream) readDisplaced(line string) (found bool, err error) {
	text := strings.TrimSpace(line)
	if !strings.Contains(text, "/op") && (!s.awaited || !strings.Contains(text, "\t")) || loggedLine.MatchString(text) {
		return false, nil
	}
	if name, rest := cutBenchmarkName(trailingResult.FindString(text)); name != "" {
		return true, s.readNamed(name, rest)
	}
	numbers := trailingNumbers.FindString(text)
	if numbers == "" || s.current == "" && numbers != text {
		return false, nil
	}
	if s.current == "" {
		return true, fmt.Errorf("the numbers %q follow no benchmark name", numbers)
	}
	result, problem := s.parseResult(s.current, " "+numbers)
	if problem != "" {
		return true, fmt.Errorf("damaged result of %s: %s", s.current, problem)
	}
	return true, s.record(s.current, result)
}

func (s *stream) parseResult(name, numbers string) (result *benchfmt.Result, problem string) {
	for _, record := range s.parse(name + numbers) {
		switch record := record.(type) {
		case *benchfmt.Result:
			return record, ""
		case *benchfmt.SyntaxError:
			return nil, record.Msg
		}
	}
	return nil, "no numbers"
}

func (s *stream) record(name string, result *benchfmt.Result) error {
	s.current, s.awaited, s.last = "", false, nil
	if result.Iters <= 0 {
		// Go prints "0 NaN ns/op" for a benchmark that is dying.
		// The line that says why comes next, and is the one that counts as a run.
		if slices.ContainsFunc(result.Values, func(v benchfmt.Value) bool { return math.IsNaN(v.Value) || math.IsInf(v.Value, 0) }) {
			s.note(name, false).count--
		} else {
			s.note(name, false, fmt.Sprintf("its iteration count on line %d is %d, so nothing was measured: a result needs 1 or more", s.lineNumber, result.Iters))
		}
		return nil
	}
	return s.addResult(ID{s.pkg, name}, result)
}

func (s *stream) readConfig(key, value string) bool {
	switch {
	case s.awaited || value == "":
		return false // printed by the benchmark
	case key == "pkg" && !s.named && !strings.Contains(value, " "):
		s.pkg = value
	case key == PairingKey || key == CounterKey || slices.Contains(MachineKeys, key) || slices.Contains(originKeys, key):
		s.addConfig(key, value)
	default:
		return false
	}
	return true
}

func (s *stream) finish() error {
	if err := s.pieces.finish(); err != nil {
		return err
	}
	return s.endSection(s.pkg)
}
