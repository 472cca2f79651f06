package plan

import "time"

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
