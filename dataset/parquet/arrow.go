package parquet

import (
	"encoding/base64"
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"
	pq "github.com/parquet-go/parquet-go"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// arrowField is the part of an Arrow field that Parquet's schema lacks.
type arrowField struct {
	ordered  bool
	metadata map[string]string
}

// The slots of the tables in Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader     = 2
	schemaFields      = 1
	fieldName         = 0
	fieldDictionary   = 4
	fieldMetadata     = 6
	dictionaryOrdered = 2
	pairKey           = 0
	pairValue         = 1
)

// arrowFields reads the schema that Arrow's writers add. Damage in it panics, which guarded reports.
func arrowFields(file *pq.File) (map[string]arrowField, error) {
	text, ok := metadataOf(file, "ARROW:schema")
	if !ok {
		return nil, nil
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, format.Corruptf("the footer's Arrow schema is damaged: %v", err)
	}
	// The message follows its length, and in all but old files a marker before that.
	if binary.LittleEndian.Uint32(data) == 0xffffffff {
		data = data[4:]
	}
	message := flatTable{flatbuffers.Table{Bytes: data[4:], Pos: flatbuffers.GetUOffsetT(data[4:])}}
	schema, _ := message.child(messageHeader)
	fields, budget := map[string]arrowField{}, len(data)
	for field := range schema.children(schemaFields) {
		own := arrowField{metadata: map[string]string{}}
		if dictionary, ok := field.child(fieldDictionary); ok {
			own.ordered = dictionary.GetBoolSlot(slotOffset(dictionaryOrdered), false)
		}
		for pair := range field.children(fieldMetadata) {
			// Fields that all point at one long list would take time with the square of the size.
			if budget--; budget < 0 {
				return nil, format.Corruptf("the footer's Arrow schema is damaged: it repeats itself")
			}
			own.metadata[pair.text(pairKey)] = pair.text(pairValue)
		}
		fields[field.text(fieldName)] = own
	}
	return fields, nil
}

type flatTable struct{ flatbuffers.Table }

func slotOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t flatTable) offset(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slotOffset(slot)))
}

func (t flatTable) at(position flatbuffers.UOffsetT) flatTable {
	return flatTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t flatTable) text(slot int) string {
	if t.offset(slot) == 0 {
		return ""
	}
	return t.String(t.Pos + t.offset(slot))
}

func (t flatTable) child(slot int) (flatTable, bool) {
	if t.offset(slot) == 0 {
		return flatTable{}, false
	}
	return t.at(t.Pos + t.offset(slot)), true
}

func (t flatTable) children(slot int) func(yield func(flatTable) bool) {
	return func(yield func(flatTable) bool) {
		for i := 0; t.offset(slot) != 0 && i < t.VectorLen(t.offset(slot)); i++ {
			if !yield(t.at(t.Vector(t.offset(slot)) + flatbuffers.UOffsetT(4*i))) {
				return
			}
		}
	}
}
