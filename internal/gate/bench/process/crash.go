package process

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

const maxStackLines = 16

var crashStart = regexp.MustCompile(`(?m)(panic: |fatal error: |^SIG[A-Z]+: |^WARNING: DATA RACE)`)

func describeExit(status, text string) string {
	if at := crashStart.FindStringIndex(text); at != nil {
		reason, stack, _ := strings.Cut(text[at[0]:], "\n\n")
		stack, _, _ = strings.Cut(stack, "\n\n")
		return strings.TrimSpace(plan.FirstLines(reason, 4) + "\n" + userFrames(stack))
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(fmt.Sprintf("the test binary ended early (%s)\n%s", status, strings.Join(lines[max(len(lines)-8, 0):], "\n")))
}

func describeHang(timeout time.Duration, dump string) string {
	message := fmt.Sprintf("timed out after %v; if it is slow and not stuck, raise --timeout", timeout)
	// Each ancestor of the benchmark has a goroutine too, which only waits for it.
	for _, mark := range []string{"testing.(*B).runN", ".TestMain(", ".init"} {
		for goroutine := range strings.SplitSeq(dump, "\n\n") {
			if strings.Contains(goroutine, mark) && !strings.Contains(goroutine, "testing.(*B).Run(") {
				return message + "\n" + userFrames(goroutine)
			}
		}
	}
	return message
}

var frameNoise = regexp.MustCompile(`\([^()]*\)$| \+0x[0-9a-f]+.*$`)

// userFrames shortens a goroutine's stack to a line a call, without the runtime's frames and ours.
func userFrames(stack string) string {
	var frames []string
	lines := strings.Split(stack, "\n")
	for i := 1; i < len(lines) && len(frames) < maxStackLines; i++ {
		call, place := frameNoise.ReplaceAllString(lines[i-1], ""), frameNoise.ReplaceAllString(lines[i], "")
		internal := strings.HasPrefix(call, "runtime.") || call == "runtime/debug.Stack" || strings.Contains(call, "testing.") || call == "panic" || strings.Contains(call, plan.InjectFolder)
		if strings.HasPrefix(place, "\t") && strings.Contains(place, ".go:") && !internal {
			frames = append(frames, "  at "+call+" ("+place[1:]+")")
		}
	}
	return strings.Join(frames, "\n")
}
