package counter

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/tensorbench/tensorbench/internal/gate/plan"
)

// program is what the counters need of a binary's symbol table.
type program struct {
	path      string
	functions []elf.Symbol // by address
	switches  map[string][]uint64
}

func readProgram(path string) (*program, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		return nil, fmt.Errorf("counting instructions needs the test binary's symbols: leave -s out of -ldflags: %w", err)
	}
	p := &program{path: path, switches: map[string][]uint64{}}
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 {
			if p.functions = append(p.functions, s); switchOf(s.Name) != "" {
				p.switches[switchOf(s.Name)] = []uint64{s.Value}
			}
		}
	}
	slices.SortFunc(p.functions, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	for _, name := range switches {
		if p.switches[name] == nil {
			return nil, fmt.Errorf("the test binary has no function %s, at which instructions are counted: upgrade tensorbench", name)
		}
	}
	return p, nil
}

// functionAt returns the function around a link-time address, and whether that is its entry.
func (p *program) functionAt(address uint64) (name string, entry bool) {
	i := sort.Search(len(p.functions), func(i int) bool { return p.functions[i].Value > address }) - 1
	if i < 0 || address >= p.functions[i].Value+p.functions[i].Size {
		return "", false
	}
	return strings.TrimSuffix(p.functions[i].Name, ".abi0"), address == p.functions[i].Value
}

func (p *program) entryOf(name string) plan.Instruction {
	return plan.Instruction{Function: name, Offset: int64(p.switches[name][0] - p.switches[mark][0])}
}
