package coverage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// Package debug/gosym finds the line of one address by decoding its function's table
// from the start, which is too slow for every address of a binary. So this file reads the tables itself.

// tableMagic marks the format that runtime/symtab.go has had since Go 1.20.
const tableMagic = 0xfffffff1

var le = binary.LittleEndian

// function is compiled code.
type function struct {
	name  string
	entry uint64
	runs  []run // nil unless it has code of the repository
}

// run is consecutive instructions of one line. For inlined code, that is the innermost line.
type run struct {
	address uint64
	code    []byte
	file    string // in the copy of the repository, or ""
	line    int
}

// table is the parts of a binary's line table.
type table struct {
	names, units, files, values, functions []byte
	step                                   uint64
}

// readFunctions reads an ELF binary that has its symbols. locate returns a file's place in the repository, or "".
func readFunctions(path string, locate func(string) string) (functions []function, err error) {
	defer func() {
		if p := recover(); p != nil { // an offset that leads outside the table
			functions, err = nil, fmt.Errorf("the line table of %s is damaged: %v", path, p)
		}
	}()
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		return nil, err
	}
	data, _, errTable := from(file, symbols, "runtime.pclntab")
	text, start, errText := from(file, symbols, "runtime.text")
	if err := errors.Join(errTable, errText); err != nil {
		return nil, err
	}
	if le.Uint32(data) != tableMagic || data[7] != 8 {
		return nil, fmt.Errorf("the line table of %s has an unknown format", path)
	}
	part := func(i int) []byte { return data[le.Uint64(data[8+8*i:]):] }
	t := table{part(3), part(4), part(5), part(6), part(7), uint64(data[6])}
	located := map[uint32]string{}
	for i := range le.Uint64(data[8:]) {
		entry, record := uint64(le.Uint32(t.functions[8*i:])), t.functions[le.Uint32(t.functions[8*i+4:]):]
		f := function{name: cString(t.names[le.Uint32(record[4:]):]), entry: start + entry}
		files, unit, own := t.decode(le.Uint32(record[20:])), le.Uint32(record[32:]), false
		paths := make([]string, len(files))
		for j, v := range files {
			offset := le.Uint32(t.units[4*(unit+uint32(v.value)):])
			if _, known := located[offset]; !known && int(offset) < len(t.files) {
				located[offset] = locate(cString(t.files[offset:]))
			}
			paths[j], own = located[offset], own || located[offset] != ""
		}
		if own {
			f.runs = merge(files, paths, t.decode(le.Uint32(record[24:])), f.entry, text[entry:])
		}
		functions = append(functions, f)
	}
	return functions, nil
}

// from returns the bytes from a symbol to the end of its section, and its address.
func from(file *elf.File, symbols []elf.Symbol, name string) ([]byte, uint64, error) {
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	if i < 0 {
		return nil, 0, errors.New("the binary has no symbol " + name)
	}
	section := file.Sections[symbols[i].Section]
	data, err := section.Data()
	if err != nil {
		return nil, 0, err
	}
	return data[symbols[i].Value-section.Addr:], symbols[i].Value, nil
}

func cString(data []byte) string { return string(data[:bytes.IndexByte(data, 0)]) }

// stretch is a value that holds up to an offset in a function.
type stretch struct {
	end   uint64
	value int
}

// decode reads pairs of changes, of the value and of the offset.
func (t *table) decode(at uint32) (list []stretch) {
	now := stretch{value: -1}
	for data := t.values[at:]; at != 0 && (data[0] != 0 || list == nil); {
		change, n := binary.Varint(data)
		length, m := binary.Uvarint(data[n:])
		if n <= 0 || m <= 0 {
			break
		}
		now, data = stretch{now.end + length*t.step, now.value + int(change)}, data[n+m:]
		list = append(list, now)
	}
	return list
}

// merge cuts a function wherever its file or its line changes.
func merge(files []stretch, paths []string, lines []stretch, entry uint64, code []byte) (runs []run) {
	for at := uint64(0); len(files) > 0 && len(lines) > 0; {
		end := min(files[0].end, lines[0].end)
		runs, at = append(runs, run{entry + at, code[at:end], paths[0], lines[0].value}), end
		if files[0].end == end {
			files, paths = files[1:], paths[1:]
		}
		if lines[0].end == end {
			lines = lines[1:]
		}
	}
	return runs
}
