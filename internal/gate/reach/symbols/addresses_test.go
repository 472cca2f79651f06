package symbols

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// linkEdits links the head's program, which uses the edits.
func linkEdits(t *testing.T, flags ...string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs ELF binaries")
	}
	if _, err := compileEdits(); err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(t.TempDir(), "program")
	if _, err := goCommand(filepath.Join(scratch, "edits", "1"), append([]string{"build", "-o", binary}, flags...)...); err != nil {
		t.Fatal(err)
	}
	return binary
}

func TestAddresses(t *testing.T) {
	t.Run("internal linker", func(t *testing.T) { checkAddresses(t, linkEdits(t, "-ldflags=-w")) })
	t.Run("external linker", func(t *testing.T) {
		if !hasCgo() {
			t.Skip("needs cgo")
		}
		checkAddresses(t, linkEdits(t, "-ldflags=-w -linkmode=external"))
	})
}

func checkAddresses(t *testing.T, binary string) {
	entries, err := Addresses(binary)
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(binary).CombinedOutput()
	if got := fmt.Sprint(entries["main.main"]); err != nil || got != "["+string(out)+"]" {
		t.Errorf("main.main is at %s; the program says %s (error %v)", got, out, err)
	}
	// A name that is spelled otherwise in the binary would pass for dead code.
	for _, e := range edits {
		if e.cgo || !e.supported() {
			continue
		}
		d, err := new(Reader).Compare(e.archives(t))
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range slices.Concat(d.Changed, d.Touched) {
			dropped := name == module+"/inlined/lib.Cost" || name == module+"/interfacetype.I.B"
			if (len(entries[name]) == 0) != dropped {
				t.Errorf("%s is at %v; dropped by the linker: %t", name, entries[name], dropped)
			}
		}
	}
}

func TestAddressesRefusesBinariesWithoutNames(t *testing.T) {
	stripped := linkEdits(t, "-ldflags=-s")
	data, err := os.ReadFile(stripped)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{stripped, tempFile(t, data[:200]), tempFile(t, []byte("#!/bin/sh\n")), stripped + ".missing"} {
		if _, err := Addresses(file); err == nil || !strings.Contains(err.Error(), file) {
			t.Errorf("Addresses(%s) gave the error %v, want one that names the file", file, err)
		}
	}
}

func TestAddressesRefusesPluginHosts(t *testing.T) {
	if !hasCgo() {
		t.Skip("needs cgo")
	}
	dir := t.TempDir()
	if err := writeFiles(dir, headSide, map[string]string{"main.go": `package main; import "plugin"; func main() { plugin.Open("") }`}); err != nil {
		t.Fatal(err)
	}
	if _, err := goCommand(dir, "build", "-ldflags=-w", "-o", "host", "main.go"); err != nil {
		t.Fatal(err)
	}
	if _, err := Addresses(filepath.Join(dir, "host")); err == nil || !strings.Contains(err.Error(), "dynamically") {
		t.Errorf("got the error %v, want one about dynamic linking", err)
	}
}

func TestReturnsFollowEachCall(t *testing.T) {
	binary, hit := linkEdits(t, "-ldflags=-w"), module+"/body.Hit"
	returns, err := Returns(binary, []string{hit})
	if err != nil {
		t.Fatal(err)
	}
	listing, err := goCommand(".", "tool", "objdump", "-s", "^"+hit+"$", binary)
	if err != nil {
		t.Fatal(err)
	}
	var got, want []string
	lines := strings.Split(listing, "\n")
	for i, line := range lines {
		if strings.Contains(line, "CALL ") {
			want = append(want, strings.Fields(lines[i+1])[1])
		}
	}
	for _, address := range returns[hit] {
		got = append(got, fmt.Sprintf("%#x", address))
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
