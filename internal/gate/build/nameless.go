package build

import (
	"debug/elf"
	"debug/gosym"
	"strings"
)

// hidesTesting reports whether a layout has taken the name of a method that the worker looks for in tracebacks.
func hidesTesting(binary string) bool {
	return strings.HasPrefix(namelessFunction(binary).Name, "testing.(*B).")
}

// namelessFunction returns the first function of an ELF binary, whose name the runtime reports as empty.
// In other formats that place is the build ID's.
func namelessFunction(binary string) gosym.Func {
	none := gosym.Func{Sym: &gosym.Sym{}}
	file, err := elf.Open(binary)
	if err != nil {
		return none
	}
	defer file.Close()
	for _, section := range file.Sections {
		if !strings.HasSuffix(section.Name, ".gopclntab") {
			continue
		}
		data, _ := section.Data()
		if table, err := gosym.NewTable(nil, gosym.NewLineTable(data, file.Section(".text").Addr)); err == nil && len(table.Funcs) > 0 {
			return table.Funcs[0]
		}
	}
	return none
}
