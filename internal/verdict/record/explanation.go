package record

import "fmt"

// Explanation is why a row has regressed or improved.
type Explanation struct {
	Reasons []Reason    `json:"reasons,omitempty"` // the likeliest first
	Causes  []Cause     `json:"causes,omitempty"`
	Flame   *FlameGraph `json:"flame,omitempty"`
	// Executes is the edited functions that it executes, if no profile has given a reason.
	Executes []Function `json:"executes,omitempty"`
	Sizes    []Size     `json:"sizes,omitempty"` // of a program, whether or not it has regressed
}

// Function is named with its import path.
type Function struct {
	Function string `json:"function"`
	Place
}

// Effect is a function's change of time, weighed by a CPU profile from production. All figures are shares.
type Effect struct {
	Profile  string  `json:"profile"`
	Function string  `json:"function"`
	Change   float64 `json:"change"`
	// Share is the part of the profile that is spent in the function and in what it calls, and Effect is Change times that.
	Share  float64 `json:"share"`
	Effect float64 `json:"effect"`
	// AtLeast says that Change is the whole benchmark's, as it was not profiled.
	AtLeast bool `json:"at_least,omitempty"`
}

// Size is about how many bytes of a program's file belong to one package.
type Size struct {
	Package string `json:"package"`
	Module  string `json:"module"`
	Base    int64  `json:"base"`
	Head    int64  `json:"head"`
}

// The kinds of Reason.
const (
	Edit             = "edit"
	Inlining         = "inlining"
	Escape           = "escape"
	BoundsCheck      = "bounds-check"
	Devirtualisation = "devirtualisation"
	Wait             = "wait"
	Dependency       = "dependency"
	Toolchain        = "toolchain"
	Import           = "import"
	Embed            = "embed"
	Reflection       = "reflection"
	Growth           = "growth" // of a function that was not edited
)

// Reason is one sentence. Its place is in the repository, or empty.
type Reason struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
	Place
}

// Placed returns the text, after the place if it has one.
func (r Reason) Placed() string {
	if r.File == "" {
		return r.Text
	}
	return r.String() + ": " + r.Text
}

// Place is a line of source. A file of the repository is named from its root.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Cause is a function that grew, or for an improvement shrank, between the two sides' profiles.
type Cause struct {
	Function string `json:"function"`
	Place
	// Own says that its file is in the repository.
	Own bool `json:"own"`
	// Base and Head are its cost in the profiles' own unit, for the same iterations.
	Base   float64 `json:"base"`
	Head   float64 `json:"head"`
	Edited bool    `json:"edited"`
}

// CPUSamples is the unit of a flame graph from a CPU profile.
const CPUSamples = "CPU samples"

// FlameGraph is a tree of calls, with the cost of each on both sides.
type FlameGraph struct {
	Unit string `json:"unit"`
	// Frames has each call before its callees, which are one deeper.
	Frames []Flame `json:"frames"`
}

// Flame is a call, with all that it calls.
type Flame struct {
	Function string  `json:"function"`
	Depth    int     `json:"depth"`
	Base     float32 `json:"base"`
	Head     float32 `json:"head"`
}
