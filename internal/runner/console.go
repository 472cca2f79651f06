package runner

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
)

const (
	maxConsoleBytes = 256 << 10
	maxHeaderBytes  = 16 << 10
	maxAnnounced    = 100_000
	maxLogBytes     = 2000
	maxStackLines   = 16
)

var (
	announcement = regexp.MustCompile(`^Benchmark\S*$`)
	headerLine   = regexp.MustCompile(`^Unit \S+ (better|assume)=`)
	crashStart   = regexp.MustCompile(`(?m)(panic: |fatal error: |^SIG[A-Z]+: |^WARNING: DATA RACE)`)
)

// console takes a worker's standard output and error. It picks out the replies,
// and keeps a bounded tail of the rest to explain a crash.
type console struct {
	replies   chan worker.Reply
	announced chan struct{} // another benchmark has started

	mu      sync.Mutex
	partial []byte
	tail    []byte
	header  []byte // the Unit lines
	running string
	seen    map[string]bool
	logs    map[string]string // under -v, b.Log and b.Fatal print here, not into the output file
}

func newConsole() *console {
	return &console{replies: make(chan worker.Reply, 1), announced: make(chan struct{}, 1), seen: map[string]bool{}, logs: map[string]string{}}
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for piece := range bytes.Lines(p) {
		c.partial = append(c.partial, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(c.partial) > maxConsoleBytes {
			c.readLine(c.partial)
			c.partial = c.partial[:0]
		}
	}
	return len(p), nil
}

func (c *console) readLine(line []byte) {
	text := bytes.TrimRight(line, "\r\n")
	var reply worker.Reply
	if data, ok := bytes.CutPrefix(text, []byte(worker.ReplyMark)); ok && json.Unmarshal(data, &reply) == nil {
		select {
		case c.replies <- reply:
		default:
		}
		return
	}
	switch {
	case announcement.Match(text):
		// A name that is printed again and again must not put off the timeout.
		if !c.seen[string(text)] && len(c.seen) < maxAnnounced {
			c.running, c.seen[string(text)] = string(text), true
			select {
			case c.announced <- struct{}{}:
			default:
			}
		}
	case len(c.header) < maxHeaderBytes && headerLine.Match(text):
		c.header = append(c.header, line...)
	default:
		if bytes.HasPrefix(line, []byte("    ")) {
			log := c.logs[c.running] + string(line[4:])
			c.logs[c.running] = log[max(len(log)-maxLogBytes, 0):]
		}
		if c.tail = append(c.tail, line...); len(c.tail) > 2*maxConsoleBytes {
			// The start of a crash says more than the last of its goroutines.
			from := len(c.tail) - maxConsoleBytes
			if at := crashStart.FindIndex(c.tail); at != nil && bytes.Contains(c.tail[at[0]:], []byte("\ngoroutine ")) {
				from = min(from, at[0])
			}
			c.tail = slices.Clone(c.tail[from : from+maxConsoleBytes])
		}
	}
}

func (c *console) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tail, c.running = c.tail[:0], ""
	clear(c.seen)
	clear(c.logs)
}

func (c *console) last() (running, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running, string(c.tail) + string(c.partial)
}

// logOf returns what a benchmark logged. What it logs after a sub-benchmark is filed under that one.
func (c *console) logOf(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	log := c.logs[name]
	if !strings.Contains(name, "/") {
		log += c.logs[""] // a top-level name is announced in the output file
	}
	for _, other := range slices.Sorted(maps.Keys(c.logs)) {
		if log == "" && strings.HasPrefix(other, name+"/") {
			log = c.logs[other]
		}
	}
	return strings.TrimSpace(log)
}

func (c *console) headerLines() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.header)
}

func describeExit(status, text string) string {
	if at := crashStart.FindStringIndex(text); at != nil {
		reason, stack, _ := strings.Cut(text[at[0]:], "\n\n")
		stack, _, _ = strings.Cut(stack, "\n\n")
		return strings.TrimSpace(firstLines(reason, 4) + "\n" + userFrames(stack))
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
		internal := strings.HasPrefix(call, "runtime.") || call == "runtime/debug.Stack" || strings.Contains(call, "testing.") || call == "panic" || strings.Contains(call, overlayFolder)
		if strings.HasPrefix(place, "\t") && strings.Contains(place, ".go:") && !internal {
			frames = append(frames, "  at "+call+" ("+place[1:]+")")
		}
	}
	return strings.Join(frames, "\n")
}
