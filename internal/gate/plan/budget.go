package plan

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Clock tells how long the gate has been running.
type Clock interface{ Now() time.Duration }

// Budget is time that may be spent. What runs outside Spend, such as linking, is free.
type Budget struct {
	Clock        Clock
	Total, Spent time.Duration
}

// Left is negative once the budget is overdrawn.
func (b *Budget) Left() time.Duration { return b.Total - b.Spent }

// Spend does the work, and returns what it has cost.
func (b *Budget) Spend(work func()) time.Duration {
	began := b.Clock.Now()
	work()
	cost := b.Clock.Now() - began
	b.Spent += cost
	return cost
}

// MoreBudget ends the note of a row that the budget left open.
const MoreBudget = "; raise --budget or narrow --bench"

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
	warnings []string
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

// Warn adds a warning to the verdict, once.
func (l *Log) Warn(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if warning := fmt.Sprintf(format, args...); !slices.Contains(l.warnings, warning) {
		l.warnings = append(l.warnings, warning)
	}
}

// Warnings returns those so far.
func (l *Log) Warnings() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.warnings)
}
