package checkout

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
)

// Lines is a stretch of a file. An empty one lies before the line Start.
type Lines struct{ Start, Count int }

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// Hunks returns the stretches in which two files differ by more than white space. A missing file is empty.
func Hunks(ctx context.Context, paths [2]string) (hunks [][2]Lines, err error) {
	for i, path := range paths {
		if !exists(path) {
			paths[i] = os.DevNull
		}
	}
	out, err := new(Repo).command(ctx, []string{"GIT_DIFF_OPTS="}, "diff", "--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--text",
		"--unified=0", "--inter-hunk-context=0", "--ignore-all-space", "--", paths[0], paths[1]).Output()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && exit.ExitCode() == 1 {
		err = nil // they differ
	}
	for _, match := range hunkHeader.FindAllStringSubmatch(string(out), -1) {
		var hunk [2]Lines
		for i := range hunk {
			hunk[i].Start, _ = strconv.Atoi(match[1+2*i])
			if hunk[i].Count, _ = strconv.Atoi(cmp.Or(match[2+2*i], "1")); hunk[i].Count == 0 {
				hunk[i].Start++
			}
		}
		hunks = append(hunks, hunk)
	}
	return hunks, err
}
