package results

// An Option changes how [Compare] decides.
type Option struct{ apply func(*settings) }

type settings struct {
	threshold    float64
	allowRemoved bool
}

// Threshold sets the share by which a row may change. The default is 0.03.
func Threshold(share float64) Option {
	return Option{func(s *settings) { s.threshold = share }}
}

// AllowRemoved declares that rows missing from the head were removed on purpose.
func AllowRemoved() Option {
	return Option{func(s *settings) { s.allowRemoved = true }}
}
