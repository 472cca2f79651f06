package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/tensorbench/tensorbench/tensor"
)

var errWord = errors.New("not a number")

// TypeOfNumber returns Int64 or Float64 for text that is a decimal number, and else 0. An integer past Int64 is an ID, and no number.
func TypeOfNumber(text []byte) tensor.DType {
	if len(bytes.Trim(text, "+-.0123456789eE")) > 0 {
		return 0
	}
	if _, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return tensor.Int64
	}
	if _, err := strconv.ParseFloat(string(text), 64); err == nil && bytes.ContainsAny(text, ".eE") {
		return tensor.Float64
	}
	return 0
}

// unquote has a column of text read as numbers, if that is all it holds.
func (t *Table) unquote(ctx context.Context, c *column, opts *Options) error {
	isText := func(p part) bool { return p.Kind == Text }
	if !slices.ContainsFunc(c.parts, isText) || slices.ContainsFunc(c.parts, func(p part) bool { return p.Classes != nil }) {
		return nil
	}
	var dtype tensor.DType
	var gaps, large bool
	_, err := t.eachLabel(ctx, c.Name, opts, func(text []byte) error {
		if text = bytes.TrimSpace(text); len(text) == 0 {
			gaps = true
			return nil
		}
		own := TypeOfNumber(text)
		if own == 0 {
			return errWord
		}
		if dtype != tensor.Float64 {
			dtype = own
		}
		large = large || own == tensor.Int64 && len(text) > len("999999999999999")
		return nil
	})
	switch {
	case errors.Is(err, errWord):
		return nil
	case err != nil:
		return err
	case dtype == 0, large && dtype == tensor.Float64:
		return nil
	}
	for i, p := range c.parts {
		if isText(p) {
			c.parts[i].Column, c.parts[i].quoted = Column{DType: dtype, Uncounted: gaps}, true
		}
	}
	return nil
}

// asNumbers parses text that unquote has checked. An empty one is null.
func (v *Values) asNumbers(dtype tensor.DType) Values {
	numbers := Values{Data: make([]byte, 0, 8*len(v.Ends))}
	for row := range v.Ends {
		text := string(bytes.TrimSpace(v.Row(row)))
		var bits uint64
		switch {
		case text == "":
			numbers.Nulls = append(numbers.Nulls, row)
		case dtype == tensor.Int64:
			n, _ := strconv.ParseInt(text, 10, 64)
			bits = uint64(n)
		default:
			x, _ := strconv.ParseFloat(text, 64)
			bits = math.Float64bits(x)
		}
		numbers.Data = binary.LittleEndian.AppendUint64(numbers.Data, bits)
	}
	return numbers
}
