package parquet

import (
	"fmt"
	"math"
	"strings"

	pq "github.com/parquet-go/parquet-go"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/tensorbench/tensorbench/tensor"
)

// leaves lists the columns that hold values, under the names that users know.
func leaves(file *pq.File) ([]*column, error) {
	elements := file.Metadata().Schema // in the order of the walk
	var columns []*column
	var walk func(node *pq.Column, c column, wrappers int)
	walk = func(node *pq.Column, c column, wrappers int) {
		elements = elements[1:]
		logical := logicalType(node, &elements[0])
		// A list is stored as name.list.element, or in older files as name.array.
		if wrappers == 0 {
			c.name = strings.TrimPrefix(c.name+"."+node.Name(), ".")
		}
		wrappers = max(0, wrappers-1)
		if node.Repeated() {
			if c.inList == 0 {
				c.outerList = node.MaxDefinitionLevel() - 1
			}
			c.inList = node.MaxDefinitionLevel()
		}
		switch logical.(type) {
		case *pqformat.ListType:
			if wrappers = 1; len(node.Columns()) == 1 && wrapsElement(node.Columns()[0], node.Name()) {
				wrappers = 2
			}
		case *pqformat.MapType:
			c.skipped, wrappers = "it holds maps", math.MaxInt
		}
		switch {
		case !node.Leaf():
		case c.skipped == "":
			c.leaf = node
			c.dtype, c.skipped = elementType(node, logical)
			_, c.isText = logical.(*pqformat.StringType)
			_, c.onlyNulls = logical.(*pqformat.NullType)
			_, isEnum := logical.(*pqformat.EnumType)
			c.isText = c.isText || isEnum
			c.binary = node.Type().Kind() == pq.ByteArray && (logical == nil || c.isText)
			columns = append(columns, &c)
		case len(columns) == 0 || columns[len(columns)-1].name != c.name: // a map is named once
			columns = append(columns, &c)
		}
		for _, child := range node.Columns() {
			walk(child, c, wrappers)
		}
	}
	for _, child := range file.Root().Columns() {
		walk(child, column{}, 0)
	}
	return columns, addHints(file, columns)
}

// wrapsElement follows the specification's rules for older lists, whose repeated group can be the element itself.
func wrapsElement(repeated *pq.Column, list string) bool {
	return len(repeated.Columns()) == 1 && repeated.Name() != "array" && repeated.Name() != list+"_tuple"
}

// logicalType asks the footer first, since the decoder hides types that it does
// not know, and the decoder second, since it translates older annotations.
func logicalType(node *pq.Column, element *pqformat.SchemaElement) pqformat.LogicalTypeValue {
	if element.LogicalType.Value != nil {
		return element.LogicalType.Value
	}
	if logical := node.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

var physicalTypes = map[pq.Kind]tensor.DType{
	pq.Boolean: tensor.Bool, pq.Int32: tensor.Int32, pq.Int64: tensor.Int64, pq.Float: tensor.Float32, pq.Double: tensor.Float64,
}

// storedWidth is the bytes of a decoded value, before a small integer is narrowed.
func storedWidth(leaf *pq.Column) int {
	if leaf.Type().Kind() == pq.FixedLenByteArray && leaf.Type().Length() == 2 {
		return 2
	}
	return physicalTypes[leaf.Type().Kind()].Size()
}

// elementType gives a reason for any column whose stored numbers are not its
// values, such as decimals and dates.
func elementType(leaf *pq.Column, logical pqformat.LogicalTypeValue) (dtype tensor.DType, skipped string) {
	holds := fmt.Sprintf("values of type %v", leaf.Type())
	switch logical := logical.(type) {
	case nil:
		if dtype = physicalTypes[leaf.Type().Kind()]; dtype != 0 {
			return dtype, ""
		}
		if holds = "text or raw bytes"; leaf.Type().Kind() == pq.Int96 {
			holds = "timestamps"
		}
	case *pqformat.IntType:
		name := fmt.Sprint("int", logical.BitWidth)
		if !logical.IsSigned {
			name = "u" + name
		}
		if dtype, err := tensor.ParseDType(name); err == nil && storedWidth(leaf) == max(dtype.Size(), 4) {
			return dtype, ""
		}
	case *pqformat.Float16Type:
		if storedWidth(leaf) == 2 {
			return tensor.Float16, ""
		}
	case *pqformat.StringType:
		holds = "text"
	}
	return 0, "it holds " + holds
}
