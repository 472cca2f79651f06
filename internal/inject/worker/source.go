package worker

import "embed"

// Source holds this package's files, for the runner to lay over a user's module.
// It leaves out this file and the tests.
//
//go:embed *.go
var Source embed.FS
