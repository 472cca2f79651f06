// Package reexec lets a test start its own binary again.
package reexec

import (
	"os"
	"os/exec"
)

// Emulator is the program in TENSORBENCH_TEST_EXEC. Set that to what go test -exec
// was given, where the kernel cannot run the binary itself.
func Emulator() string { return os.Getenv("TENSORBENCH_TEST_EXEC") }

// Command runs this binary, through the emulator if there is one.
func Command(args ...string) *exec.Cmd {
	if Emulator() != "" {
		return exec.Command(Emulator(), append([]string{os.Args[0]}, args...)...)
	}
	return exec.Command(os.Args[0], args...)
}
