package explain

import (
	"github.com/tensorbench/tensorbench/internal/gate/plan"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

// direction says which side an inquiry takes for the head. It is always the worse one, so the
// rules that explain a regression explain an improvement too. Only what is shown is turned back.
type direction int

const (
	forward direction = iota
	backward
)

// turned goes from the real sides to those of an inquiry, and back.
func turned[T any](d direction, sides [2]T) [2]T {
	return [2]T{sides[d.side(plan.Base)], sides[d.side(plan.Head)]}
}

func (d direction) side(side int) int { return side ^ int(d) }

// say chooses the words for a regression, or those for an improvement.
func (d direction) say(worse, better string) string { return [2]string{worse, better}[d] }

// shown returns a place of the inquiry's head in the real one.
func (c *inquiry) shown(at record.Place) record.Place {
	if c.direction == forward || at.File == "" {
		return at
	}
	return c.change.InHead(at)
}
