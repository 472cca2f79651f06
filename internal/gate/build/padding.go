package build

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// layoutFile stands between the tests and the padding. It compiles to the same
// archive whatever the padding is, so the tests are not compiled again for each layout.
const layoutFile = "package layout\n\nimport _ \"%spadding\"\n"

// paddingFile returns unused variables that move the program's own.
//
// The linker's -randlayout moves only functions. It sorts each section's variables
// by size, so small ones shift all the rest, and some of each size shift those of
// different sizes against each other. Layout 0 is the same each time, for the build cache's sake.
func paddingFile(layout int, random *rand.Rand) string {
	var text, uses strings.Builder
	text.WriteString("package padding\n\nvar keep func(...interface{})\n\n")
	for _, section := range []string{"[%d]uintptr", "= [%d]uintptr{1}", "[%d]*byte", "= [%d]*byte{new(byte)}"} {
		for words := 1; layout > 0 && words <= 256; words *= 4 {
			for range random.IntN(8) {
				fmt.Fprintf(&text, "var v%d "+section+"\n", uses.Len(), words)
				fmt.Fprintf(&uses, "&v%d,", uses.Len())
			}
		}
	}
	fmt.Fprintf(&text, "\nfunc init() {\n\tif keep != nil {\n\t\tkeep(%s)\n\t}\n}\n", &uses)
	return text.String()
}
