package record

import "github.com/tensorbench/tensorbench/results"

// Versus is the JSON of run --versus.
type Versus struct {
	Schema   int         `json:"schema"`
	Key      string      `json:"key"`
	Warnings []string    `json:"warnings"`
	Rows     []VersusRow `json:"benchmarks"`
}

// VersusRow has one variant of a benchmark as its head, and the first variant as its base.
type VersusRow struct {
	results.Row
	// Against is the first variant's part of the name, such as impl=a.
	Against string `json:"against"`
	// Ratio is head over base.
	Ratio *float64 `json:"ratio"`
}
