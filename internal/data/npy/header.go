package npy

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

const (
	maxHeader = 1 << 20
	maxRank   = 64 // NumPy's own limit
)

type header struct {
	descr       string
	columnMajor bool
	shape       []int
}

// entry matches one key of the header's Python dict and its value: a string, a
// word, a tuple, or the opening of a list.
var entry = regexp.MustCompile(`^\s*['"](\w+)['"]\s*:\s*(?:['"]([^'"]*)['"]|(\w+)|(\([^()]*\))|(\[))\s*,?\s*`)

func parseHeader(text string) (header, error) {
	var h header
	rest, opened := strings.CutPrefix(strings.TrimSpace(text), "{")
	seen := map[string]bool{}
	for opened && rest != "}" {
		match := entry.FindStringSubmatch(rest)
		if match == nil || seen[match[1]] {
			break
		}
		key, quoted, word, tuple, list := match[1], match[2], match[3], match[4], match[5]
		var err error
		switch {
		case key == "descr" && list != "":
			return h, format.Unsupportedf("the array has a structured dtype; save each field as an array of its own")
		case key == "descr":
			h.descr = quoted
		case key == "fortran_order" && (word == "True" || word == "False"):
			h.columnMajor = word == "True"
		case key == "shape" && tuple != "":
			h.shape, err = parseShape(tuple)
		default:
			err = format.Corruptf("header: unexpected %.60q", match[0])
		}
		if err != nil {
			return h, err
		}
		seen[key], rest = true, rest[len(match[0]):]
	}
	if rest != "}" || len(seen) != 3 {
		return h, format.Corruptf("header: %.120q is not a dict of descr, fortran_order and shape", strings.TrimSpace(text))
	}
	return h, nil
}

func parseShape(tuple string) ([]int, error) {
	inside := strings.TrimSuffix(strings.TrimSpace(tuple[1:len(tuple)-1]), ",")
	if inside == "" {
		return nil, nil
	}
	var shape []int
	for part := range strings.SplitSeq(inside, ",") {
		// Python 2 wrote long integers as 3L.
		dim, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(part), "L"))
		if err != nil || len(shape) == maxRank {
			return nil, format.Corruptf("header: %.60q is not a shape", tuple)
		}
		shape = append(shape, dim)
	}
	return shape, nil
}
