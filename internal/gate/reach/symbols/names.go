package symbols

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

// canonical returns the name under which a symbol is known both in an object
// file and in a linked binary. The linker writes middle dots as periods, and
// adds a suffix where a function exists for two calling conventions. Symbols
// that end up with one name are compared as a group.
func canonical(name string) string {
	name = strings.ReplaceAll(name, "·", ".")
	for strings.HasSuffix(name, ".abi0") {
		name = strings.TrimSuffix(name, ".abi0")
	}
	return withoutCgoHash(name)
}

var cgoHash = regexp.MustCompile(`(_cgo(?:exp)?_)[0-9a-f]{12}_`)

// withoutCgoHash drops the hash of a package's source text, comments included,
// that cgo puts into the names it generates.
func withoutCgoHash(s string) string {
	if !strings.Contains(s, "_cgo") {
		return s
	}
	return cgoHash.ReplaceAllString(s, "$1")
}

// qualified returns the symbol name of a package's top-level function.
func qualified(importPath, function string) string {
	var b strings.Builder
	lastSlash := strings.LastIndexByte(importPath, '/')
	for i, c := range []byte(importPath) {
		if c <= ' ' || c >= 0x7f || c == '%' || c == '"' || c == '.' && i > lastSlash {
			fmt.Fprintf(&b, "%%%02x", c)
		} else {
			b.WriteByte(c)
		}
	}
	return canonical(b.String() + "." + function)
}

// The compiler numbers these through a package, so one more renames the rest.
var temporaries = []string{"..stmp_", "..gobytes.", "..typeAssert.", "..interfaceSwitch."}

func isTemporary(name []byte) bool {
	stem := bytes.TrimRight(name, "0123456789")
	if len(stem) == len(name) {
		return false
	}
	for _, t := range temporaries {
		if bytes.HasSuffix(stem, []byte(t)) {
			return true
		}
	}
	return false
}

var debugPrefixes = []string{"go:info.", "go:constinfo.", "go:cuinfo.", "gofile.."}

func isDebug(name []byte) bool {
	for _, p := range debugPrefixes {
		if bytes.HasPrefix(name, []byte(p)) {
			return true
		}
	}
	return false
}

// isPointerShortcut reports a link from the descriptor of *T to that of **T.
// The compiler writes it only if the package happens to mention **T, and **T
// has no methods to reach.
func isPointerShortcut(from []byte, to string) bool {
	elem, ok := bytes.CutPrefix(from, []byte("type:*"))
	return ok && strings.HasPrefix(to, "type:**") && to[len("type:**"):] == canonical(string(elem))
}

func isInitTask(name string) bool { return strings.HasSuffix(name, "..inittask") }

func isTestMain(name string) bool { return strings.HasSuffix(name, ".TestMain") }
