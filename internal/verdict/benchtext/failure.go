package benchtext

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

const (
	maxMessageLines = 8
	maxMessageBytes = 2000
)

var (
	statusLine = regexp.MustCompile(`--- (FAIL|SKIP|BENCH|PASS): (\S+)`)
	stackFrame = regexp.MustCompile(`^\S+\.(Benchmark\w*)(?:\.\w+)*\(`)
)

// section is what went wrong in one package's part of the text. It is held back
// until that part ends, because a failure can precede the line that names the package.
type section struct {
	problems []*problem
	byName   map[string]*problem
	last     *problem // takes the indented lines that follow its status line
	logged   []string // under -v, the lines come first
	sawFail  bool
	crash    string // a panic, a fatal error or a signal
	crashed  string // the benchmark that was running then
}

type problem struct {
	name    string
	skipped bool
	lines   []string
	count   int
}

// readStatus reads a line that is no result.
func (s *stream) readStatus(line string) error {
	text := strings.TrimSpace(line)
	switch {
	case strings.Contains(text, "--- ") && statusLine.MatchString(text):
		m := statusLine.FindStringSubmatch(text)
		s.last = nil
		if m[1] == "FAIL" || m[1] == "SKIP" {
			s.last = s.note(m[2], m[1] == "SKIP", s.logged...)
			s.current, s.awaited = "", false
		}
		s.logged = nil
	case text == "FAIL":
		s.sawFail = true
	case text == "PASS":
		s.crash, s.crashed = "", "" // whatever looked like a crash was only a print
	case isCrash(text):
		if s.crash == "" {
			s.crash, s.crashed = text, s.current
		}
	case s.crash != "" && s.crashed == "" && stackFrame.MatchString(text):
		s.crashed = stackFrame.FindStringSubmatch(text)[1]
	case s.last != nil && (strings.HasPrefix(line, "    ") || loggedLine.MatchString(text)):
		s.last.lines = appendLine(s.last.lines, text)
	case loggedLine.MatchString(text):
		s.logged = appendLine(s.logged, text)
	case text != "":
		s.last = nil
	}
	if len(s.problems)+len(s.out.Failures)+len(s.out.Skips) > maxFailures {
		return fmt.Errorf("more than the limit of %d failed or skipped benchmarks", maxFailures)
	}
	return nil
}

func isCrash(text string) bool {
	for _, start := range []string{"panic: ", "fatal error: ", "signal: ", "SIGQUIT: ", "SIGSEGV: ", "*** Test killed"} {
		if strings.HasPrefix(text, start) {
			return true
		}
	}
	return false
}

func appendLine(lines []string, line string) []string {
	if len(lines) >= maxMessageLines || len(lines) > 0 && lines[0] == line {
		return lines
	}
	return append(lines, strings.Clone(line[:min(len(line), maxMessageBytes/maxMessageLines)]))
}

func (s *section) note(name string, skipped bool, lines ...string) *problem {
	p := s.byName[name]
	if p == nil {
		p = &problem{name: strings.Clone(name[:min(len(name), maxNameBytes)]), skipped: true}
		if s.byName == nil {
			s.byName = map[string]*problem{}
		}
		s.byName[p.name] = p
		s.problems = append(s.problems, p)
	}
	p.skipped = p.skipped && skipped
	p.count++
	for _, line := range lines {
		p.lines = appendLine(p.lines, line)
	}
	return p
}

// abandon records that the awaited numbers never came.
func (s *stream) abandon() {
	if s.awaited && s.crashed != s.current {
		s.note(s.current, false, "it started but gave no result; the run was killed or the text is cut off")
	}
	s.current, s.awaited = "", false
}

func (s *stream) endSection(pkg string) error {
	s.abandon()
	if s.crash != "" {
		s.note(s.crashed, false, s.crash)
	}
	// Go reports each ancestor of a failed benchmark as failed too.
	explained := map[string]bool{}
	for _, p := range s.problems {
		for i, c := range p.name {
			if c == '/' && !p.skipped {
				explained[p.name[:i]] = true
			}
		}
		s.sawFail = s.sawFail && p.skipped
	}
	if s.sawFail && !s.failedBefore(pkg) {
		s.note("", false, "go test printed FAIL without naming a benchmark")
	}
	for _, p := range s.problems {
		f := Failure{ID{pkg, p.name}, strings.Join(p.lines, "\n"), p.count}
		switch {
		case p.skipped:
			s.out.Skips = append(s.out.Skips, f)
		case !explained[p.name] || f.Message != "":
			if p.count == 0 {
				f.Message = cmp.Or(f.Message, "its iteration count is 0, which Go prints for a benchmark that is failing")
			}
			f.Message = cmp.Or(f.Message, "it failed without a message")
			s.out.Failures = append(s.out.Failures, f)
		}
	}
	s.section = section{}
	return nil
}

// failedBefore tells a FAIL that only sums up earlier failures from news.
func (s *stream) failedBefore(pkg string) bool {
	failures := s.out.Failures
	for i := len(failures) - 1; i >= 0; i-- {
		if failures[i].Package == pkg || !s.json && pkg == s.pkg {
			return true
		}
	}
	return false
}
