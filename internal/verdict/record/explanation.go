package record

import "fmt"

// Explanation is why a row has regressed.
type Explanation struct {
	Reasons []Reason    `json:"reasons,omitempty"` // the likeliest first
	Causes  []Cause     `json:"causes,omitempty"`
	Flame   *FlameGraph `json:"flame,omitempty"`
	Sizes   []Size      `json:"sizes,omitempty"` // of a program, whether or not it has regressed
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

// Place is a line of source. A file of the repository is named from its root.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Cause is a function that grew between the two sides' profiles.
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
