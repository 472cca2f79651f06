package results

import "github.com/tensorbench/tensorbench/internal/verdict/rule"

// An Option changes how [Compare] decides.
type Option struct{ apply func(*settings) }

type settings struct {
	thresholds   rule.Thresholds
	allowRemoved bool
}

// Threshold sets the share by which a row may change. The default is 0.03,
// and 0.01 for the instructions that tensorbench has counted.
func Threshold(share float64) Option {
	return Option{func(s *settings) { s.thresholds = rule.Thresholds{Other: share, Counts: share} }}
}

// AllowRemoved declares that rows missing from the head were removed on purpose.
func AllowRemoved() Option {
	return Option{func(s *settings) { s.allowRemoved = true }}
}
