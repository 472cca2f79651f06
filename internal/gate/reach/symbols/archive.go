package symbols

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	archiveMagic     = "!<arch>\n"
	memberHeaderSize = 60
)

// A compiled is what a comparison needs of one archive.
type compiled struct {
	toolchain string // the target, Go version and experiments
	objects   []*summary
	native    []digest // of C objects, .syso files and cgo directives, in order
}

// parseArchive summarizes a package's archive. The result does not retain data.
func parseArchive(data []byte) (*compiled, error) {
	rest, ok := bytes.CutPrefix(data, []byte(archiveMagic))
	if !ok {
		return nil, errors.New("not an archive")
	}
	c := new(compiled)
	for len(rest) > 0 {
		name, body, after, err := cutMember(rest)
		if err != nil {
			return nil, err
		}
		if err := c.add(name, body); err != nil {
			return nil, fmt.Errorf("member %q: %w", name, err)
		}
		rest = after
	}
	if len(c.objects) == 0 {
		return nil, errors.New("no Go object in the archive")
	}
	return c, nil
}

func cutMember(data []byte) (name string, body, rest []byte, err error) {
	if len(data) < memberHeaderSize || string(data[58:60]) != "`\n" {
		return "", nil, nil, errors.New("damaged member header")
	}
	name = strings.TrimSpace(string(data[:16]))
	size, err := strconv.Atoi(strings.TrimSpace(string(data[48:58])))
	data = data[memberHeaderSize:]
	if err != nil || size < 0 || size > len(data) {
		return "", nil, nil, fmt.Errorf("member %q has a wrong size", name)
	}
	// Members start at even offsets.
	return name, data[:size], data[min(size+size%2, len(data)):], nil
}

func (c *compiled) add(name string, body []byte) error {
	if name == "__.PKGDEF" { // export data, which only the compiler reads
		return nil
	}
	if !bytes.HasPrefix(body, []byte("go object ")) {
		if name == "_go_.o" {
			return errors.New("not a Go object")
		}
		c.native = append(c.native, nativeDigest(body))
		return nil
	}
	header, body, ok := bytes.Cut(body, []byte("\n!\n"))
	if !ok {
		return errors.New("the text header has no end")
	}
	if len(c.objects) == 0 {
		line, _, _ := bytes.Cut(header, []byte("\n"))
		c.toolchain = strings.TrimPrefix(string(line), "go object ")
	}
	// The directives hold the linker's flags and the names shared with C.
	if _, directives, ok := bytes.Cut(header, []byte("\n$$  // cgo\n")); ok {
		c.native = append(c.native, digestOf([]byte(withoutCgoHash(string(directives)))))
	}
	o, err := parseObject(body)
	if err != nil {
		return err
	}
	s, err := summarize(name, o)
	if err != nil {
		return err
	}
	c.objects = append(c.objects, s)
	return nil
}
