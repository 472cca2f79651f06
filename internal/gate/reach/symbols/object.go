package symbols

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
)

// objectMagic marks the format that cmd/internal/goobj defines since Go 1.20.
const objectMagic = "\x00go120ld"

// The blocks of an object, in the order of the offsets in its header.
const (
	blockImports = iota
	blockPackages
	blockFiles
	blockOwnDefs
	blockShortHashedDefs
	blockHashedDefs
	blockNamedDefs
	blockNamedRefs
	blockRefFlags
	blockShortHashes
	blockHashes
	blockRelocIndex
	blockAuxIndex
	blockDataIndex
	blockRelocs
	blockAux
	blockData
	blockRefNames
	blockCount
)

// Sizes of the header and of the records, in bytes.
const (
	flagsOffset = len(objectMagic) + 8 // after the fingerprint
	headerSize  = flagsOffset + 4 + 4*(blockCount+1)
	symbolSize  = 21
	relocSize   = 23
	auxSize     = 9
	refNameSize = 16
)

// A reference is a table and an index in it. Lower numbers than these stand
// for imported packages.
const (
	tableNamed       = 1<<31 - 1
	tableShortHashed = tableNamed - 1
	tableHashed      = tableNamed - 2
	tableBuiltin     = tableNamed - 3
	tableOwn         = tableNamed - 4
)

const (
	objectFromAssembly = 1 << 2 // in the header's flags
	symbolDuplicable   = 1 << 0 // in a symbol's first flags
	symbolLinknamed    = 1 << 4 // in its second flags, since Go 1.23
	abiFileLocal       = 0xffff

	auxType     = 0
	auxFuncInfo = 1
	auxFuncData = 2
	auxPCData   = 11
)

var (
	le         = binary.LittleEndian
	errDamaged = errors.New("damaged object file")
)

// An object is a decoded Go object file.
type object struct {
	assembly bool
	symbols  []symbol // the definitions, then the references by name
	defined  int      // how many of symbols are definitions
	first    [blockCount]int
	imported map[uint64]string // names of other packages' symbols, by reference
}

// A symbol points into the bytes of its file.
type symbol struct {
	block             int
	name              []byte
	shape             [11]byte // ABI, kind, size and alignment: compared, never interpreted
	fileLocal         bool
	duplicable        bool
	linknamed         bool
	function          bool
	data, relocs, aux []byte
}

// parseObject checks every offset that it follows. References between symbols
// are checked by resolve.
func parseObject(file []byte) (*object, error) {
	if !bytes.HasPrefix(file, []byte(objectMagic)) {
		return nil, fmt.Errorf("unknown object format %q", file[:min(len(file), len(objectMagic))])
	}
	if len(file) < headerSize {
		return nil, errDamaged
	}
	var blocks [blockCount][]byte
	for i := range blocks {
		var ok bool
		if blocks[i], ok = span(file, file[flagsOffset+4:], i, 1); !ok {
			return nil, errDamaged
		}
	}
	o := &object{assembly: le.Uint32(file[flagsOffset:])&objectFromAssembly != 0}
	if !o.readSymbols(file, &blocks) || !o.readBodies(&blocks) || !o.readImported(file, blocks[blockRefNames]) {
		return nil, errDamaged
	}
	return o, nil
}

func (o *object) readSymbols(file []byte, blocks *[blockCount][]byte) bool {
	n := 0
	for b := blockOwnDefs; b <= blockNamedRefs; b++ {
		if len(blocks[b])%symbolSize != 0 {
			return false
		}
		o.first[b] = n
		n += len(blocks[b]) / symbolSize
	}
	o.defined = o.first[blockNamedRefs]
	o.symbols = make([]symbol, 0, n)
	for b := blockOwnDefs; b <= blockNamedRefs; b++ {
		for r := blocks[b]; len(r) > 0; r = r[symbolSize:] {
			name, ok := text(file, r)
			if !ok {
				return false
			}
			s := symbol{
				block:      b,
				name:       name,
				fileLocal:  le.Uint16(r[8:]) == abiFileLocal,
				duplicable: r[11]&symbolDuplicable != 0,
				linknamed:  r[12]&symbolLinknamed != 0,
			}
			// The flags between these fields tell how the package uses the
			// symbol, which unrelated edits change.
			copy(s.shape[:3], r[8:11])
			copy(s.shape[3:], r[13:symbolSize])
			o.symbols = append(o.symbols, s)
		}
	}
	return true
}

func (o *object) readBodies(blocks *[blockCount][]byte) bool {
	for b := blockRelocIndex; b <= blockDataIndex; b++ {
		if len(blocks[b]) != 4*(o.defined+1) {
			return false
		}
	}
	for i := range o.defined {
		s := &o.symbols[i]
		var ok [3]bool
		s.relocs, ok[0] = span(blocks[blockRelocs], blocks[blockRelocIndex], i, relocSize)
		s.aux, ok[1] = span(blocks[blockAux], blocks[blockAuxIndex], i, auxSize)
		s.data, ok[2] = span(blocks[blockData], blocks[blockDataIndex], i, 1)
		if ok != [3]bool{true, true, true} {
			return false
		}
		// Kinds are renumbered between Go versions, but only functions have this record.
		for a := s.aux; len(a) > 0; a = a[auxSize:] {
			s.function = s.function || a[0] == auxFuncInfo
		}
	}
	return true
}

func (o *object) readImported(file, block []byte) bool {
	if len(block)%refNameSize != 0 {
		return false
	}
	o.imported = make(map[uint64]string, len(block)/refNameSize)
	for r := block; len(r) > 0; r = r[refNameSize:] {
		name, ok := text(file, r[8:])
		if !ok {
			return false
		}
		o.imported[le.Uint64(r)] = string(name)
	}
	return true
}

// resolve returns the index in o.symbols of what ref refers to, or else -1 and
// the name of a symbol elsewhere. The nil reference has the empty name.
func (o *object) resolve(ref uint64) (index int, name string, ok bool) {
	table, i := uint32(ref), ref>>32
	var first, end int
	switch table {
	case 0:
		return -1, "", i == 0
	case tableBuiltin: // numbered by the toolchain, which both sides share
		return -1, "builtin " + strconv.FormatUint(i, 10), true
	case tableOwn:
		first, end = o.first[blockOwnDefs], o.first[blockShortHashedDefs]
	case tableShortHashed:
		first, end = o.first[blockShortHashedDefs], o.first[blockHashedDefs]
	case tableHashed:
		first, end = o.first[blockHashedDefs], o.first[blockNamedDefs]
	case tableNamed:
		first, end = o.first[blockNamedDefs], len(o.symbols)
	default:
		name, ok = o.imported[ref]
		return -1, name, ok
	}
	if i >= uint64(end-first) {
		return -1, "", false
	}
	return first + int(i), "", true
}

// span returns the records of block between the i'th offset of index and the next.
func span(block, index []byte, i int, recordSize uint64) ([]byte, bool) {
	from, to := uint64(le.Uint32(index[4*i:])), uint64(le.Uint32(index[4*i+4:]))
	return slice(block, from*recordSize, to*recordSize)
}

// text returns the string whose length and offset begin record.
func text(file, record []byte) ([]byte, bool) {
	size, from := uint64(le.Uint32(record)), uint64(le.Uint32(record[4:]))
	return slice(file, from, from+size)
}

func slice(b []byte, from, to uint64) ([]byte, bool) {
	if from > to || to > uint64(len(b)) {
		return nil, false
	}
	return b[from:to:to], true
}
