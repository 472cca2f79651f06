package parquet

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pq "github.com/parquet-go/parquet-go"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// hints are what pandas, Arrow and Hugging Face say of a column in the footer's metadata, beyond Parquet's own types.
type hints struct {
	isIndex       bool
	ordered       bool     // its categories have an order
	classes       []string // if the metadata lists them
	shape         []int    // of a tensor that is stored as a flat list
	transposition transposition
}

var unnamedIndex = regexp.MustCompile(`^__index_level_\d+__$`)

func addHints(file *pq.File, columns []*column) error {
	var pandas struct {
		Index []any `json:"index_columns"` // a range that is not stored is an object
	}
	var hub struct {
		Info struct{ Features map[string]json.RawMessage }
	}
	for key, into := range map[string]any{"pandas": &pandas, "huggingface": &hub} {
		if text, ok := metadataOf(file, key); ok && json.Unmarshal([]byte(text), into) != nil {
			return format.Corruptf("the footer's metadata %q is not the JSON that it should be", key)
		}
	}
	fields, err := arrowFields(file)
	if err != nil {
		return err
	}
	for _, c := range columns {
		c.isIndex = unnamedIndex.MatchString(c.name) || slices.Contains(pandas.Index, any(c.name))
		field := fields[c.name]
		c.ordered = field.ordered
		switch {
		case c.skipped == "" && !c.dtype.IsFloat():
			c.classes = classLabels(hub.Info.Features[c.name])
		case c.isText && c.inList == 0:
			c.classes = polarsEnum(field.metadata["_PL_ENUM_VALUES2"])
		}
		if field.metadata["ARROW:extension:name"] == "arrow.fixed_shape_tensor" && c.skipped == "" {
			c.skipped = c.readTensorType(field.metadata["ARROW:extension:metadata"])
		}
	}
	return nil
}

// classLabels returns the names of a ClassLabel, or of a list of them. Other features have none.
func classLabels(text json.RawMessage) []string {
	var feature struct {
		Type    string `json:"_type"`
		Names   []string
		Feature struct{ Names []string }
	}
	switch {
	case json.Unmarshal(text, &feature) != nil:
		return nil
	case feature.Type == "ClassLabel":
		return feature.Names
	}
	return feature.Feature.Names
}

// polarsEnum reads categories that each follow their length, as in "3;low4;high".
func polarsEnum(text string) (classes []string) {
	for text != "" {
		digits, rest, _ := strings.Cut(text, ";")
		n, err := strconv.Atoi(digits)
		if err != nil || n < 0 || n > len(rest) {
			return nil
		}
		classes, text = append(classes, rest[:n]), rest[n:]
	}
	return classes
}
