// Package ptrace follows a test binary as a debugger would, to see what it executes or to count its instructions.
package ptrace

// The kinds of what a probe reports.
const (
	HitTimed   = "hit"      // a watched function was entered with the timer running
	HitUntimed = "untimed"  // the same, with the timer stopped
	Executed   = "executed" // a hit, with the function as its text
	TimerReset = "reset"
	Opened     = "opened" // with the path as its text
	Spawned    = "spawned"
	Replaced   = "replaced" // the process has called exec, which takes out all breakpoints
)

// Exit is how a process has ended.
type Exit struct {
	Text  string
	Clean bool
}
