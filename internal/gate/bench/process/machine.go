package process

import (
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// ThisMachine returns the goos, goarch and cpu lines that package testing would print, for a run in which no benchmark ran.
func ThisMachine() map[string][]string {
	config := map[string][]string{"goos": {runtime.GOOS}, "goarch": {runtime.GOARCH}}
	if name := strings.TrimSpace(cpuid.CPU.BrandName); name != "" && runtime.GOARCH == "amd64" {
		config["cpu"] = []string{name}
	}
	return config
}
