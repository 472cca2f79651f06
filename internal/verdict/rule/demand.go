package rule

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/stats"
)

// DefaultRuleOut is the slowdown that a row must rule out for the gate to pass.
const DefaultRuleOut = 0.2

// Demand says which slowdown each gated row must rule out. The zero value is the default.
type Demand struct {
	Share  float64
	Off    bool
	Strict bool // each row's threshold
}

// ParseDemand reads a percentage, or "off".
func ParseDemand(text string) (Demand, error) {
	if strings.EqualFold(strings.TrimSpace(text), "off") {
		return Demand{Off: true}, nil
	}
	share, err := ParsePercent(text)
	if err != nil || share == 0 {
		return Demand{}, errors.New("write a percentage above 0 with its sign, such as 20%, or off")
	}
	return Demand{Share: share}, nil
}

// String is empty for the default.
func (d Demand) String() string {
	switch {
	case d.Strict:
		return "strict"
	case d.Off:
		return "off"
	case d.Share > 0:
		return strconv.FormatFloat(100*d.Share, 'g', 6, 64) + "%"
	}
	return ""
}

// Of returns the share for a row with that threshold, or 0 if there is no demand.
func (d Demand) Of(threshold float64) float64 {
	switch {
	case d.Strict:
		return threshold
	case d.Off:
		return 0
	case d.Share > 0:
		return d.Share
	}
	return max(DefaultRuleOut, 2*threshold)
}

// Proves reports whether the interval rules out what is demanded of the row.
func (r Rule) Proves(e stats.Estimate) bool {
	if r.RuleOut == 0 {
		return true
	}
	r.Threshold = r.RuleOut
	return r.RulesOut(e)
}

// Excuses reports whether a change of that size would be accepted or waived.
func (r Rule) Excuses(e stats.Estimate) bool {
	r.Threshold = r.Ceiling
	return math.IsInf(r.Ceiling, 1) || r.Ceiling > 0 && !r.LooksWorse(e)
}
