package plan

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Progress is a step of the work or, with Total set, the state of sampling.
type Progress struct {
	Step           string
	Transient      bool // one of many small steps
	Settled, Total int
	Spent, Budget  time.Duration
	Overtime       bool // the budget is spent, and only the rows go on that the verdict needs
}

// Log takes a run's progress and warnings, from any goroutine. The zero value shows no progress.
type Log struct {
	Show func(Progress)

	mu       sync.Mutex
	warnings []*alike
}

// Report passes on the state of the work.
func (l *Log) Report(p Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Show != nil {
		l.Show(p)
	}
}

// Step reports that a part of the work begins.
func (l *Log) Step(format string, args ...any) {
	l.Report(Progress{Step: fmt.Sprintf(format, args...)})
}

// Tick reports one of many small steps.
func (l *Log) Tick(format string, args ...any) {
	l.Report(Progress{Step: fmt.Sprintf(format, args...), Transient: true})
}

// alike is the warnings of one kind.
type alike struct {
	kind  string
	texts []string
}

// Warn adds a warning to the verdict, once. Those of one format are joined.
func (l *Log) Warn(format string, args ...any) { l.add(format, fmt.Sprintf(format, args...)) }

// WarnAlike adds warnings that are joined.
func (l *Log) WarnAlike(warnings []string) {
	for _, warning := range warnings {
		l.add(warnings[0], warning)
	}
}

func (l *Log) add(kind, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.warnings, func(a *alike) bool { return a.kind == kind })
	if i < 0 {
		i, l.warnings = len(l.warnings), append(l.warnings, &alike{kind: kind})
	}
	if a := l.warnings[i]; !slices.Contains(a.texts, text) {
		a.texts = append(a.texts, text)
	}
}

// Warnings returns those so far. A joined one counts its like in its first line, and lists them below.
func (l *Log) Warnings() (warnings []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.warnings {
		lines := strings.Split(strings.Join(a.texts, "\n"), "\n")
		if more := len(a.texts) - 1; more > 0 {
			lines[0] += fmt.Sprintf(" (and %d more like it)", more)
		}
		warnings = append(warnings, strings.Join(lines, "\n"))
	}
	return warnings
}
