package build

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const workerPath = ownPackages + "worker"

func readLoops(t *testing.T) string {
	text, err := os.ReadFile("testdata/loops.txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestWhichLoopsGetTurns(t *testing.T) {
	before, after := strings.Split(readLoops(t), "\n"), strings.Split(withTurns(readLoops(t), workerPath), "\n")
	if len(before) != len(after) {
		t.Fatalf("%d lines have become %d", len(before), len(after))
	}
	for i, line := range before {
		if strings.HasSuffix(line, "// turns") != strings.Contains(after[i], "tensorbenchTurn :=") {
			t.Errorf("line %d: %s\nhas become: %s", i+1, line, after[i])
		}
	}
	if text := withTurns("package broken {", workerPath); text != "" {
		t.Errorf("a file that does not parse has become %q", text)
	}
}

// goTest runs go test on a file that is laid over this package's folder testdata.
func goTest(t *testing.T, source string, args ...string) string {
	dir := t.TempDir()
	place, _ := filepath.Abs("testdata/loops_test.go")
	file, overlay := filepath.Join(dir, "loops_test.go"), filepath.Join(dir, "overlay.json")
	if os.WriteFile(file, []byte(source), 0o600) != nil || os.WriteFile(overlay, []byte(`{"Replace": {"`+filepath.ToSlash(place)+`": "`+filepath.ToSlash(file)+`"}}`), 0o600) != nil {
		t.Fatal("the overlay cannot be written")
	}
	cmd := exec.Command("go", append([]string{"test", "-vet=off", "-overlay", overlay, "./testdata"}, args...)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// The compiler knows that the variable of a loop is not negative, and so divides by shifts and leaves out bounds checks.
func TestTheBodyCompilesAsBefore(t *testing.T) {
	if testing.Short() {
		t.Skip("builds test binaries")
	}
	source := readLoops(t)
	line := strings.Count(source[:strings.Index(source, "table[i%len(table)]")], "\n") + 1
	instruction := regexp.MustCompile(`loops_test\.go:` + strconv.Itoa(line) + `[^)]*\)\s+([A-Z]+)`)
	operations := func(source string) (names []string) {
		for _, m := range instruction.FindAllStringSubmatch(goTest(t, source, "-run=^$", "-gcflags=-S"), -1) {
			if m[1] != "PCDATA" && !strings.HasPrefix(m[1], "MOV") && m[1] != "NOP" {
				names = append(names, m[1])
			}
		}
		return names
	}
	before, after := operations(source), operations(withTurns(source, workerPath))
	if len(before) == 0 || strings.Join(before, " ") != strings.Join(after, " ") {
		t.Errorf("the body was %v, and is %v", before, after)
	}
}
