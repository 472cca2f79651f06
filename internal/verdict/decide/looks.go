package decide

// looks spends one test's error rate. A test that is repeated after every pair errs far more often than its
// level says, so it is made only each time the pairs have doubled, and once more when sampling ends.
//
// The early looks only let clear rows leave, while the last must settle the hard ones. So the last keeps
// half of the error rate, and each earlier one takes half of the rest that is unspent: 1/4, 1/8, 1/16 and so on.
// What they have not spent goes to the last too. The shares add up to 1, which bounds the error by Bonferroni's inequality.
type looks struct {
	taken int
	pairs int // at the look before
}

const ofLastLook = 0.5

// next returns the share of the next look that is not the last.
func (l *looks) next() float64 { return (1 - ofLastLook) / float64(uint64(2)<<min(l.taken, 60)) }

// due returns the share of the error rate for a look after so many pairs, or 0 if none is due. It spends that share.
func (l *looks) due(pairs int, last bool) float64 {
	share := l.next()
	switch {
	case last:
		return ofLastLook + 2*share
	case pairs < 2*l.pairs:
		return 0
	}
	l.taken, l.pairs = l.taken+1, pairs
	return share
}
