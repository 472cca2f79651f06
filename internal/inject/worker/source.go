package worker

import "embed"

// Source holds this package's files, for the gate to lay over a user's module.
// It leaves out this file and the tests.
//
//go:embed *.go *.s
var Source embed.FS
