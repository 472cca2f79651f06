package symbols

import (
	"debug/elf"
	"fmt"
	"slices"
)

// Addresses returns the entry points of the functions in an ELF binary that
// has its symbol table, under the names that a [Diff] uses. A function and its
// ABI wrapper share a name; a function that is missing was dropped by the
// linker. The addresses are those of link time: for a position-independent
// binary, add where it was loaded.
//
// It fails where names cannot be trusted: if the binary is stripped, or can
// load plugins, for which the linker replaces some names with hashes.
func Addresses(binary string) (map[string][]uint64, error) {
	symbols, err := elfSymbols(binary)
	if err != nil {
		return nil, fmt.Errorf("reading the symbols of %s: %w", binary, err)
	}
	entries := make(map[string][]uint64)
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Section == elf.SHN_UNDEF {
			continue
		}
		if name := canonical(s.Name); !slices.Contains(entries[name], s.Value) {
			entries[name] = append(entries[name], s.Value)
		}
	}
	if entries["local.runtime.main"] != nil {
		return nil, fmt.Errorf("%s links Go code dynamically, which renames functions", binary)
	}
	if entries["runtime.main"] == nil {
		return nil, fmt.Errorf("%s has no symbols for its Go functions", binary)
	}
	return entries, nil
}

func elfSymbols(binary string) (symbols []elf.Symbol, err error) {
	defer func() {
		if p := recover(); p != nil { // debug/elf does not promise to survive bad input
			err = fmt.Errorf("damaged file: %v", p)
		}
	}()
	f, err := elf.Open(binary)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Symbols()
}
