package benchtext

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxBytes limits a text, before and after it is unpacked.
	MaxBytes = 256 << 20
	// Longer lines are stray output; only their two ends can hold part of a result.
	maxLineBytes = 32 << 10
	sniffBytes   = 512
)

func tooLarge(limit int64) error {
	return fmt.Errorf("the text is larger than the limit of %d MiB", limit>>20)
}

// decode returns r as UTF-8, if a byte order mark says otherwise. A file over the limit is refused unread.
func decode(r io.Reader, limit int64) (io.Reader, error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return nil, tooLarge(limit)
		}
	}
	in := bufio.NewReader(r)
	head, err := in.Peek(sniffBytes)
	if bytes.HasPrefix(head, []byte{0x1f, 0x8b}) {
		unzipped, zipErr := gzip.NewReader(in)
		if zipErr != nil {
			return nil, fmt.Errorf("damaged gzip data: %w", zipErr)
		}
		in = bufio.NewReader(unzipped)
		_, err = in.Peek(sniffBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	in = bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	head, _ = in.Peek(sniffBytes) // a failure comes again when the text is read
	if bytes.Count(head, []byte{0}) > len(head)/16 {
		return nil, errors.New("this is binary data, not the text that go test -bench or tensorbench prints; if it is, save it as UTF-8")
	}
	return in, nil
}

// Clean returns other text than benchmark results as Read would see it: as
// UTF-8 with LF, and without what terminals and CI systems put around a line.
func Clean(r io.Reader, limit int64) ([]byte, error) {
	text, err := decode(r, limit)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(text, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, tooLarge(limit)
	}
	clean := data[:0] // lines only shrink, so this stays behind the one that is read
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
	if s.total += int64(len(p)); s.total > MaxBytes {
		return 0, tooLarge(MaxBytes)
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
