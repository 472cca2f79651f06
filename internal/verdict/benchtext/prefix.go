package benchtext

import (
	"regexp"
	"strings"
)

var (
	terminalEscape = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])`)
	// A timestamp as GitHub, GitLab, Jenkins and Kubernetes write it, perhaps after job and step columns.
	timestampPrefix = regexp.MustCompile(`^(?:[^\t]*\t[^\t]*\t)?` +
		`(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.,]*(?:Z|[-+][\d:]+)?|\[[-\d:.,TZ+ ]{8,}\]|\d\d:\d\d:\d\d[\d.]*)` +
		`(?: \d\d[OE]\+?| std(?:out|err) [FP])?(?: |$)`)
	prefixedHeader = regexp.MustCompile(`^(.{1,200})goos: [a-z0-9]+\s*$`)
	digitsOrSpaces = regexp.MustCompile(` *\d+`)
	invisible      = strings.NewReplacer("\ufeff", "", "\u200b", "", "\u00a0", " ", "\x00", "", "\x1a", "")
)

// undecorator takes off what terminals and CI systems put around a line.
type undecorator struct {
	// learned is the shape of whatever stood before Go's goos line, so that
	// prefixes of systems we have never seen come off as well.
	learned *regexp.Regexp
}

// undecorate takes off what is known to be no part of a line.
func undecorate(line string) string {
	if !isPlainASCII(line) {
		line = invisible.Replace(terminalEscape.ReplaceAllString(line, ""))
	}
	if mayHaveTimestamp(line) {
		line = line[len(timestampPrefix.FindString(line)):]
	}
	return line
}

// mayHaveTimestamp spares most lines the regular expression.
func mayHaveTimestamp(line string) bool {
	if !strings.ContainsAny(line, ":[") || strings.HasPrefix(line, "Benchmark") || line[0] == '{' {
		return false
	}
	return line[0] == '[' || '0' <= line[0] && line[0] <= '9' || strings.Count(line, "\t") >= 2
}

func isPlainASCII(line string) bool {
	for i := range len(line) {
		if c := line[i]; (c < ' ' || c > '~') && c != '\t' {
			return false
		}
	}
	return true
}

func (u *undecorator) clean(line string) string {
	line = undecorate(line)
	if strings.Contains(line, "goos: ") && !strings.Contains(line, `"Action"`) {
		u.learned = nil
		if m := prefixedHeader.FindStringSubmatch(line); m != nil {
			shape := digitsOrSpaces.ReplaceAllLiteralString(regexp.QuoteMeta(m[1]), ` *\d+`)
			u.learned, _ = regexp.Compile("^" + shape) // invalid UTF-8 leaves it nil
		}
	}
	if u.learned != nil {
		line = line[len(u.learned.FindString(line)):]
	}
	return line
}
