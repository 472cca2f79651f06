package process

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tensorbench/tensorbench/internal/inject/worker"
	"github.com/tensorbench/tensorbench/internal/verdict/benchtext"
)

const (
	maxConsoleBytes = 256 << 10
	maxHeaderBytes  = 16 << 10
	maxLogBytes     = 2000
	maxEventBytes   = 16 << 20
)

// The gate writes this event, and those of a probe, into a worker's output itself. That puts them in order with the worker's own.
const exited = "exited"

var headerLine = regexp.MustCompile(`^(Unit \S+ (better|assume)=|(goos|goarch|cpu): )`)

type event struct {
	worker.Event
	at  time.Time
	log string // under -v, what b.Log and b.Skip have printed since the event before
}

func writeEvent(w io.Writer, e worker.Event) {
	line, _ := json.Marshal(e)
	fmt.Fprintf(w, "%s%s\n", worker.EventMark, line)
}

// console reads a worker's standard output and error. It picks out the events,
// and keeps a bounded tail of the rest to explain a crash.
type console struct {
	events chan event
	closed chan struct{}
	ended  chan struct{} // all output has been read

	mu      sync.Mutex
	tail    []byte
	headers []byte
	log     []byte
}

func newConsole(output io.ReadCloser) *console {
	c := &console{events: make(chan event, 64), closed: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		defer output.Close()
		c.read(bufio.NewReaderSize(output, 64<<10))
	}()
	return c
}

func (c *console) read(r *bufio.Reader) {
	var line []byte
	for {
		piece, err := r.ReadSlice('\n')
		line = append(line, piece...)
		text, data, isEvent := bytes.Cut(line, []byte(worker.EventMark))
		if errors.Is(err, bufio.ErrBufferFull) {
			if keep := len(worker.EventMark); !isEvent || len(line) > maxEventBytes {
				c.note(line[:len(line)-keep])
				line = slices.Clone(line[len(line)-keep:])
			}
			continue
		}
		c.note(text)
		e := event{at: time.Now()}
		if err != nil {
			e.Kind = exited
		}
		if err != nil || isEvent && json.Unmarshal(data, &e.Event) == nil {
			c.deliver(e)
		}
		if line = line[:0]; e.Kind == exited {
			return
		}
	}
}

func (c *console) deliver(e event) {
	c.mu.Lock()
	if e.Kind == worker.Printed || e.Kind == worker.Began {
		e.log, c.log = strings.TrimSpace(string(c.log)), c.log[:0]
	}
	if e.Kind == worker.Printed && len(c.headers) < maxHeaderBytes && headerLine.MatchString(e.Text) {
		c.headers = append(c.headers, e.Text...)
	}
	c.mu.Unlock()
	select {
	case c.events <- e:
	case <-c.closed:
	}
}

// discard drops all further events, so that a process that is ending never waits for a reader.
func (c *console) discard() {
	select {
	case <-c.closed:
	default:
		close(c.closed)
	}
}

// awaitEnd is for a process that has exited, whose last words may still be in the pipe.
func (c *console) awaitEnd() { <-c.ended }

func (c *console) note(line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.headers) < maxHeaderBytes && bytes.HasPrefix(line, []byte("Unit ")) && headerLine.Match(line) {
		c.headers = append(c.headers, line...)
		return
	}
	if logged, ok := bytes.CutPrefix(line, []byte("    ")); ok {
		c.log = append(c.log, logged...)
		c.log = c.log[max(len(c.log)-maxLogBytes, 0):]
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

func (c *console) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.tail)
}

// header returns the Unit and machine lines so far. One that is damaged declares nothing.
func (c *console) header() *benchtext.Output {
	c.mu.Lock()
	defer c.mu.Unlock()
	out, err := benchtext.Read("", bytes.NewReader(c.headers))
	if err != nil {
		return &benchtext.Output{}
	}
	return out
}
