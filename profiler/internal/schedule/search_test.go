package schedule

import (
	"math"
	"math/rand/v2"
	"testing"
)

func (c Chain) recomputes(choices []Choice) (cost int64) {
	for i, choice := range choices {
		if choice != Whole {
			cost += c.Layers[i].Cost
		}
	}
	return cost
}

func TestWithinAgreesWithTryingEveryChoice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		c, budget := Chain{NeedsInput: random.IntN(2) == 0}, random.Int64N(70)
		for range random.IntN(8) {
			l := Layer{Output: random.Int64N(10), Cost: random.Int64N(5)}
			if l.Size = l.Output; c.NeedsInput {
				l.Size, l.Buffers = l.Size+random.Int64N(10), random.Int64N(10)
			}
			c.Layers = append(c.Layers, l)
		}
		bestCost, bestPeak, choices := int64(math.MaxInt64), int64(math.MaxInt64), make([]Choice, len(c.Layers))
		for code := range int(math.Pow(3, float64(len(choices)))) {
			for i := range choices {
				choices[i], code = Choice(code%3), code/3
			}
			_, peak := c.Memory(choices)
			if bestPeak = min(bestPeak, peak); peak <= budget {
				bestCost = min(bestCost, c.recomputes(choices))
			}
		}
		found, least := c.Within(budget)
		if least != bestPeak || (found == nil) != (bestPeak > budget) {
			t.Fatalf("%+v within %d: got %v and the least peak %d, want %d", c, budget, found, least, bestPeak)
		}
		if found == nil {
			continue
		}
		if _, peak := c.Memory(found.Choices); peak > budget || c.recomputes(found.Choices) != bestCost || found.Excess != 0 {
			t.Fatalf("%+v within %d: got %v with the peak %d, want the cost %d", c, budget, found, peak, bestCost)
		}
	}
}
