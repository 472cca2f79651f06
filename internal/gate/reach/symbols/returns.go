package symbols

import (
	"debug/elf"
	"fmt"
)

// Returns finds where the direct calls of each of these functions return to.
// A function that was entered earlier, such as the one that resets a benchmark's
// timer or a goroutine's loop, shows that it is running only by passing one of them.
func Returns(binary string, functions []string) (map[string][]uint64, error) {
	symbols, err := elfSymbols(binary)
	if err != nil {
		return nil, fmt.Errorf("reading the symbols of %s: %w", binary, err)
	}
	file, err := elf.Open(binary)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	returns, entries := map[string][]uint64{}, map[uint64]bool{}
	for _, name := range functions {
		returns[name] = nil
	}
	for _, s := range symbols {
		entries[s.Value] = entries[s.Value] || elf.ST_TYPE(s.Info) == elf.STT_FUNC
	}
	for _, s := range symbols {
		name := canonical(s.Name)
		if _, wanted := returns[name]; !wanted || elf.ST_TYPE(s.Info) != elf.STT_FUNC || int(s.Section) >= len(file.Sections) || s.Size > file.Sections[s.Section].Size {
			continue
		}
		section, code := file.Sections[s.Section], make([]byte, s.Size)
		if _, err := section.ReadAt(code, int64(s.Value-section.Addr)); err != nil {
			return nil, fmt.Errorf("reading %s in %s: %w", name, binary, err)
		}
		// Other bytes that look like a call do not also lead to the very entry of a function.
		for at := range code {
			if length, offset := decodeCall(file.Machine, code, at); length > 0 && at+length < len(code) && entries[s.Value+uint64(int64(at)+offset)] {
				returns[name] = append(returns[name], s.Value+uint64(at+length))
			}
		}
	}
	return returns, nil
}

// decodeCall returns the length of a direct call at that place, or 0, and how far from there it leads.
func decodeCall(machine elf.Machine, code []byte, at int) (length int, offset int64) {
	switch {
	case machine == elf.EM_X86_64 && at+5 <= len(code) && code[at] == 0xe8 && le.Uint32(code[at+1:]) != 0:
		return 5, 5 + int64(int32(le.Uint32(code[at+1:])))
	case machine == elf.EM_AARCH64 && at%4 == 0 && at+4 <= len(code) && code[at+3]>>2 == 0b100101:
		return 4, int64(int32(le.Uint32(code[at:])<<6) >> 4)
	}
	return 0, 0
}
