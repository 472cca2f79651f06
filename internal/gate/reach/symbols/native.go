package symbols

import (
	"bytes"
	"debug/elf"
	"fmt"
	"strings"
)

// nativeDigest identifies a member that is not a Go object. Of a 64-bit ELF
// object it leaves out the debug information, where folders and line numbers
// are. Anything else is taken byte for byte.
func nativeDigest(member []byte) (d digest) {
	defer func() {
		if recover() != nil { // debug/elf does not promise to survive bad input
			d = digestOf(member)
		}
	}()
	if description, ok := describeELF(member); ok {
		return digestOf(description)
	}
	return digestOf(member)
}

// describeELF lists sections, symbols and relocations by name, as debug
// sections shift their indices.
func describeELF(member []byte) ([]byte, bool) {
	f, err := elf.NewFile(bytes.NewReader(member))
	if err != nil || f.Class != elf.ELFCLASS64 || f.Type != elf.ET_REL {
		return nil, false
	}
	symbols, err := f.Symbols()
	if err != nil {
		return nil, false
	}
	var out []byte
	labels := make([]string, 1, len(symbols)+1) // Symbols omits the null symbol
	for _, s := range symbols {
		section, debug := s.Section.String(), false
		if s.Section < elf.SHN_LORESERVE && int(s.Section) < len(f.Sections) {
			section, debug = f.Sections[s.Section].Name, isDebugSection(f.Sections[s.Section])
		}
		label := fmt.Sprintf("%q %q %d %d %d %d", withoutCgoHash(s.Name), withoutCgoHash(section), s.Info, s.Other, s.Value, s.Size)
		labels = append(labels, label)
		if !debug && elf.ST_TYPE(s.Info) != elf.STT_FILE {
			out = fmt.Appendln(out, label)
		}
	}
	for _, s := range f.Sections {
		if isDebugSection(s) || s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_STRTAB {
			continue
		}
		out = fmt.Appendf(out, "%q %d %d %d %d\n", withoutCgoHash(s.Name), s.Type, s.Flags, s.Size, s.Addralign)
		if s.Type == elf.SHT_NOBITS {
			continue
		}
		data, ok := slice(member, s.Offset, s.Offset+s.FileSize)
		if !ok || s.Type == elf.SHT_REL {
			return nil, false
		}
		if s.Type != elf.SHT_RELA { //nolint:misspell // ELF spells it so
			out = fmt.Appendf(out, "%x\n", digestOf(data))
			continue
		}
		const relaSize = 24 // offset, symbol and type, addend
		for ; len(data) >= relaSize; data = data[relaSize:] {
			info := f.ByteOrder.Uint64(data[8:])
			if uint64(elf.R_SYM64(info)) >= uint64(len(labels)) {
				return nil, false
			}
			out = fmt.Appendf(out, "%x %d %x %s\n", data[:8], elf.R_TYPE64(info), data[16:relaSize], labels[elf.R_SYM64(info)])
		}
	}
	return out, true
}

func isDebugSection(s *elf.Section) bool {
	name := strings.TrimPrefix(s.Name, ".rela") //nolint:misspell // ELF spells it so
	return s.Flags&elf.SHF_ALLOC == 0 && (strings.HasPrefix(name, ".debug_") || strings.HasPrefix(name, ".zdebug_"))
}
