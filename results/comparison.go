package results

// A Verdict is the outcome of a row, or of a whole comparison.
type Verdict string

// The verdicts of a row. A comparison is Failed, Regressed, Inconclusive or Passed.
const (
	// Regressed and Improved mean that the interval excludes zero and the estimate is past the threshold.
	Regressed Verdict = "regressed"
	Improved  Verdict = "improved"
	// Unchanged means that the interval rules out a slowdown past the threshold.
	Unchanged Verdict = "unchanged"
	// Inconclusive means that the samples show neither.
	Inconclusive Verdict = "inconclusive"
	// Added and Removed mean that the row is on one side only.
	Added   Verdict = "added"
	Removed Verdict = "removed"
	// Failed means that the benchmark failed, panicked or timed out.
	Failed Verdict = "failed"
	// Passed means that no gated row stands in the way.
	Passed Verdict = "passed"
)

// Evidence is what the verdict of a row rests on.
type Evidence string

// The kinds of evidence. A row that is Unreached or Identical is Unchanged, unless a limit of the policy says otherwise.
const (
	// Measured means that the benchmark was run for its verdict.
	Measured Evidence = "measured"
	// Unreached means that the benchmark executes nothing that changed.
	Unreached Evidence = "unreached"
	// Identical means that nothing changed in the binary or the inputs of its package.
	Identical Evidence = "identical"
)

// A Comparison is the verdict on a change. It marshals to the JSON that the command prints.
// Among its gated rows, a failure or removal outranks a regression, and a regression an inconclusive row.
type Comparison struct {
	Schema     int      `json:"schema"`
	Verdict    Verdict  `json:"verdict"`
	Warnings   []string `json:"warnings"`
	Benchmarks []Row    `json:"benchmarks"`
}

// An Excuse keeps a row of the gate from counting.
type Excuse string

// The excuses.
const (
	Accepted Excuse = "accepted" // by a trailer of a commit under test
	Waived   Excuse = "waived"   // by the policy file
)

// A Row compares one benchmark in one unit. A figure that does not exist is nil.
type Row struct {
	Package string `json:"package"`
	// Name is as Go prints it. It is empty when a whole package failed.
	Name string `json:"name"`
	// Unit is normalised as by benchstat: sec/op for ns/op, B/s for MB/s.
	Unit string   `json:"unit"`
	Base *float64 `json:"base"`
	Head *float64 `json:"head"`
	// Change is Head/Base - 1.
	Change *float64 `json:"change"`
	// CI bounds Change. Its level is that at which the row was judged.
	CI *[2]float64 `json:"ci"`
	// Bound is the largest slowdown that the samples do not rule out, one-sided with at least 95% confidence.
	// It is a share of Base, and positive for a change to the worse, whichever way the unit runs.
	Bound *float64 `json:"bound"`
	// RuleOut is what Bound must be below for the gate to pass. Only an inconclusive or an accepted row has one.
	RuleOut float64 `json:"rule_out,omitempty"`
	// P is the p-value of "no change" for this row alone.
	P *float64 `json:"p"`
	// N is the number of samples on the side that has fewer.
	N       int     `json:"n"`
	Verdict Verdict `json:"verdict"`
	// Evidence is what the gate's verdict rests on. It is empty in a comparison of saved outputs.
	Evidence Evidence `json:"evidence,omitempty"`
	// Gated is false for a row that is shown but does not count towards the comparison's verdict.
	Gated bool `json:"gated"`
	// Excuse says why a row of the gate does not count although it would have. It is empty for all others.
	Excuse Excuse `json:"excuse,omitempty"`
	// Floor is the least change that counts, in the row's unit. It is set if only that keeps the row unchanged.
	Floor float64 `json:"floor,omitempty"`
	// Detectable is the size of change that an inconclusive row could have shown.
	Detectable *float64 `json:"detectable,omitempty"`
	// Note says why a row failed or could not be settled. It may have several lines.
	Note string `json:"note,omitempty"`
}
