package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/internal/view/table"
)

// CheckpointProblem is what is wrong with one checkpoint, or with one of its tensors.
type CheckpointProblem struct {
	ID     int64  `json:"id"`
	File   string `json:"file,omitempty"`
	Tensor string `json:"tensor,omitempty"`
	Reason string `json:"reason"`

	err error
}

// CheckpointProblems takes apart the error that a checkpoint gave.
func CheckpointProblems(id int64, err error) (problems []CheckpointProblem) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			problems = append(problems, CheckpointProblems(id, err)...)
		}
		return problems
	}
	if damage, ok := errors.AsType[*checkpointer.CorruptError](err); ok {
		return []CheckpointProblem{{id, damage.File, damage.Tensor, damage.Reason, err}}
	}
	return []CheckpointProblem{{ID: id, Reason: err.Error(), err: err}}
}

func problemItems(problems []CheckpointProblem) (items []item) {
	for _, p := range problems {
		items = append(items, item{title: p.err.Error()})
	}
	return items
}

// number is null in JSON when it is NaN or Inf.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	if math.Abs(float64(n)) <= math.MaxFloat64 {
		return json.Marshal(float64(n))
	}
	return []byte("null"), nil
}

func (n number) String() string { return optionalNumber(&n) }

// Verification writes which checkpoints are sound, and the damage to the others.
func Verification(w io.Writer, sound []int64, problems []CheckpointProblem, format Format) error {
	if format == JSON {
		return writeJSON(w, struct {
			Schema   int                 `json:"schema"`
			Sound    []int64             `json:"sound"`
			Problems []CheckpointProblem `json:"problems"`
		}{schema, append([]int64{}, sound...), append([]CheckpointProblem{}, problems...)})
	}
	failed := map[int64]bool{}
	for _, problem := range problems {
		failed[problem.ID] = true
	}
	p := &page{format: format}
	p.list(problemItems(problems))
	p.paragraph(fmt.Sprintf("%d sound, %d failed", len(sound), len(failed)))
	return p.writeTo(w)
}

// CheckpointDiff writes the distance between two checkpoints.
func CheckpointDiff(w io.Writer, from, to int64, diff checkpointer.Diff, format Format) error {
	type layer struct {
		Name     string              `json:"name"`
		Change   checkpointer.Change `json:"change"`
		Distance number              `json:"distance"`
	}
	layers, t := []layer{}, &table.Table{Header: []string{"layer", "change", "distance"}, Right: []int{2}}
	for _, l := range diff.Layers {
		layers = append(layers, layer{l.Name, l.Change, number(l.Distance)})
		t.Add(l.Name, string(l.Change), number(l.Distance).String())
	}
	if format == JSON {
		return writeJSON(w, struct {
			Schema   int     `json:"schema"`
			From     int64   `json:"from"`
			To       int64   `json:"to"`
			Distance number  `json:"distance"`
			Layers   []layer `json:"layers"`
		}{schema, from, to, number(diff.Distance), layers})
	}
	p := &page{format: format}
	p.table("", t)
	p.paragraph(fmt.Sprintf("distance from %d to %d: %v", from, to, number(diff.Distance)))
	return p.writeTo(w)
}
