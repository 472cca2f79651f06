// Package jsonl reads a file with one JSON object a line: numbers, booleans, strings, and flat lists of numbers.
//
// Package dataset gives it one shard, and package source joins the shards' columns. The values are held in memory.
// An error names the line.
package jsonl

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/format"
	"github.com/tensorbench/tensorbench/internal/data/source"
	"github.com/tensorbench/tensorbench/tensor"
)

const (
	maxLineBytes = 64 << 20
	maxKeys      = 10_000
)

// column holds numbers as int64 until one needs a float, and as float64 from then on.
type column struct {
	source.Column
	source.Values
	typed bool // it has had a value
	rows  int
	large bool // an integer that float64 cannot hold
}

// Parse reads the keys for which wanted holds. A key that a line lacks is a null there.
func Parse(ctx context.Context, file []byte, wanted func(key string) bool) (*source.Shard, error) {
	text, err := format.UTF8(file)
	if err != nil {
		return nil, err
	}
	var columns []*column
	byKey, rows, number, held := map[string]*column{}, 0, 0, 0
	for line := range bytes.Lines(text) {
		if number++; len(line) > maxLineBytes {
			return nil, format.Unsupportedf("line %d is longer than the limit of %d MiB", number, maxLineBytes>>20)
		}
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		object, err := parseObject(line, number)
		if err != nil {
			return nil, err
		}
		var fresh []*column
		for key := range object {
			if byKey[key] == nil && wanted(key) {
				byKey[key] = &column{Column: source.Column{Name: key, DType: tensor.Int64}}
				fresh = append(fresh, byKey[key])
			}
		}
		place := func(c *column) int { return bytes.Index(line, []byte(`"`+c.Name+`"`)) }
		if len(columns)+len(fresh) > maxKeys {
			return nil, format.Unsupportedf("line %d: there are more keys than the limit of %d", number, maxKeys)
		}
		slices.SortFunc(fresh, func(a, b *column) int { return 2*(place(a)-place(b)) + strings.Compare(a.Name, b.Name) })
		columns, rows = append(columns, fresh...), rows+1
		for key, value := range object {
			if c := byKey[key]; c != nil && c.Skipped == "" && string(value) != "null" {
				c.add(value, rows-1, number)
			}
		}
		// A digit and its comma become 8 bytes, and a missing value 16.
		if held += 4 * len(line); rows%1024 == 0 || len(fresh) > 0 {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if err := format.CheckFits(ctx, float64(held)+16*float64(rows)*float64(len(columns))); err != nil {
				return nil, err
			}
		}
	}
	shard, values := &source.Shard{Sparse: true}, []source.Values{}
	for _, c := range columns {
		c.finish(rows)
		shard.Columns, values = append(shard.Columns, c.Column), append(values, c.Values)
	}
	shard.Blocks = []source.Block{source.InMemory(rows, values)}
	return shard, nil
}

// pythonWords finds what Python writes for numbers that JSON lacks. It matches strings too, so as not to look into them.
var pythonWords = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|Infinity`)

func asJSON(word []byte) []byte {
	switch string(word) {
	case "NaN":
		return []byte("null")
	case "Infinity":
		return []byte("1e999")
	}
	return word
}

func parseObject(line []byte, number int) (object map[string]json.RawMessage, err error) {
	if bytes.Contains(line, []byte("NaN")) || bytes.Contains(line, []byte("Infinity")) {
		line = pythonWords.ReplaceAllFunc(line, asJSON)
	}
	switch err := json.Unmarshal(line, &object); {
	case number == 1 && (line[0] == '[' || string(line) == "{"):
		return nil, format.Unsupportedf("it is one JSON document; save it with one object a line, as pandas does with lines=True")
	case err != nil:
		return nil, format.Corruptf("line %d is not one JSON object: %v", number, err)
	case object == nil:
		return nil, format.Corruptf("line %d is null, not a JSON object", number)
	}
	return object, nil
}

func (c *column) add(value []byte, row, line int) {
	kind := map[byte]source.Kind{'"': source.Text, '[': source.Lists}[value[0]]
	isBool := value[0] == 't' || value[0] == 'f'
	if !c.typed && isBool {
		c.DType = tensor.Bool
	}
	if !c.typed {
		c.typed, c.Kind = true, kind
	}
	c.padTo(row)
	value, kind = c.reconcile(value, kind)
	ok := kind == c.Kind && isBool == (c.DType == tensor.Bool)
	switch c.rows++; {
	case !ok:
	case isBool:
		c.Data = append(c.Data, map[byte]byte{'t': 1}[value[0]])
	case kind == source.Text:
		var text string
		ok = json.Unmarshal(value, &text) == nil
		c.Data = append(c.Data, text...)
	case kind == source.Lists:
		for rest := bytes.TrimSpace(value[1 : len(value)-1]); ok && len(rest) > 0; {
			var item []byte
			item, rest, _ = bytes.Cut(rest, []byte{','})
			ok = c.addNumber(bytes.TrimSpace(item))
		}
	default:
		ok = c.addNumber(value)
	}
	if c.Kind != source.Numbers {
		c.Ends = append(c.Ends, len(c.Data))
	}
	if !ok {
		c.Skipped = fmt.Sprintf("line %d: %.40s is not a number, a string or a flat list of numbers like the values before it", line, value)
	}
}

// reconcile puts a number in quotes, or takes it out of them, as the values before it have it.
func (c *column) reconcile(value []byte, kind source.Kind) ([]byte, source.Kind) {
	bare := bytes.Trim(value, `" `)
	switch {
	case kind == c.Kind || source.TypeOfNumber(bare) == 0:
	case c.Kind == source.Numbers:
		return bare, c.Kind
	case c.Kind == source.Text:
		return fmt.Appendf(nil, `"%s"`, bare), c.Kind
	}
	return value, kind
}

// padTo gives the rows that lack the key a null.
func (c *column) padTo(rows int) {
	for ; c.rows < rows; c.rows++ {
		if c.Kind == source.Numbers {
			c.addNumber([]byte("null"))
		} else {
			c.Ends, c.NullRows, c.HasNulls = append(c.Ends, len(c.Data)), append(c.NullRows, c.rows), true
		}
	}
}

func (c *column) addNumber(text []byte) bool {
	if string(text) == "null" {
		c.Nulls, c.HasNulls = append(c.Nulls, len(c.Data)/c.DType.Size()), true
		c.Data = append(c.Data, make([]byte, c.DType.Size())...)
		return true
	}
	n, err := strconv.ParseInt(string(text), 10, 64)
	if c.large = c.large || (n > 1<<53 || n < -1<<53) && !bytes.ContainsAny(text, ".eE"); err == nil && c.DType == tensor.Int64 {
		c.Data = binary.LittleEndian.AppendUint64(c.Data, uint64(n))
		return true
	}
	value, err := strconv.ParseFloat(string(text), 64)
	for i := 0; c.DType == tensor.Int64 && i < len(c.Data); i += 8 {
		binary.LittleEndian.PutUint64(c.Data[i:], math.Float64bits(float64(int64(binary.LittleEndian.Uint64(c.Data[i:])))))
	}
	c.DType, c.Data = tensor.Float64, binary.LittleEndian.AppendUint64(c.Data, math.Float64bits(value))
	return err == nil || errors.Is(err, strconv.ErrRange)
}

func (c *column) finish(rows int) {
	if c.Skipped == "" && c.large && c.DType == tensor.Float64 {
		c.Skipped = "it needs float64, and has integers too large for that"
	}
	if c.OnlyNulls = !c.typed; c.Skipped == "" {
		c.padTo(rows)
	}
}
