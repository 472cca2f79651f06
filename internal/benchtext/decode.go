package benchtext

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/tensorbench/tensorbench/internal/charset"
)

const (
	maxInputBytes = 1 << 30
	// Longer lines are stray output; only their two ends can hold part of a result.
	maxLineBytes = 32 << 10
	sniffBytes   = 512
)

// decode returns r as UTF-8, whichever way it was saved.
func decode(r io.Reader) (io.Reader, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(sniffBytes)
	if bytes.HasPrefix(head, []byte{0x1f, 0x8b}) {
		unzipped, zipErr := gzip.NewReader(in)
		if zipErr != nil {
			return nil, fmt.Errorf("damaged gzip data: %w", zipErr)
		}
		in = bufio.NewReader(unzipped)
		head, err = in.Peek(sniffBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if enc := charset.Wide(head); enc != nil {
		return enc.NewDecoder().Reader(in), nil
	}
	if bytes.Count(head, []byte{0}) > len(head)/16 {
		return nil, errors.New("this is binary data, not the text that go test -bench or tensorbench prints")
	}
	return in, nil
}

// Clean returns other text than benchmark results as Read would see it: as
// UTF-8 with LF, and without what terminals and CI systems put around a line.
func Clean(data []byte, limit int64) ([]byte, error) {
	text, err := decode(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(text, limit+1))
	}
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("the text is larger than the limit of %d MiB", limit>>20)
	}
	clean := make([]byte, 0, len(data)+1)
	for line := range bytes.Lines(data) {
		for part := range bytes.SplitSeq(bytes.TrimRight(line, "\r\n"), []byte("\r")) {
			clean = append(append(clean, undecorate(string(part))...), '\n')
		}
	}
	return bytes.TrimRight(clean, "\n"), nil
}

// lineSplitter cuts a stream at LF, CRLF or CR, and keeps only the ends of an overlong line.
type lineSplitter struct {
	emit    func(line string) error
	line    []byte
	afterCR bool
	total   int64
}

func (s *lineSplitter) Write(p []byte) (int, error) {
	if s.total += int64(len(p)); s.total > maxInputBytes {
		return 0, fmt.Errorf("the text is larger than the limit of %d MiB", maxInputBytes>>20)
	}
	for rest := p; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			s.add(rest)
			break
		}
		s.add(rest[:end])
		// An empty line after a CR is the rest of a CRLF or a CRCRLF.
		if len(s.line) > 0 || !s.afterCR {
			if err := s.flush(); err != nil {
				return 0, err
			}
		}
		s.afterCR, rest = rest[end] == '\r', rest[end+1:]
	}
	return len(p), nil
}

func (s *lineSplitter) add(p []byte) {
	s.line = append(s.line, p...)
	if len(s.line) > maxLineBytes {
		s.line = append(s.line[:maxLineBytes/2], s.line[len(s.line)-maxLineBytes/2:]...)
	}
}

func (s *lineSplitter) flush() error {
	line := string(s.line)
	s.line = s.line[:0]
	return s.emit(line)
}

// finish emits a last line that has no line end.
func (s *lineSplitter) finish() error {
	if len(s.line) == 0 {
		return nil
	}
	return s.flush()
}
