package build

import (
	"os"
	"runtime"
	"testing"
)

func TestFindsTheFunctionThatTheRuntimeCannotName(t *testing.T) {
	first := namelessFunction(os.Args[0])
	if seen := runtime.FuncForPC(uintptr(first.Entry)); first.Name == "" || seen == nil || seen.Name() != "" && seen.Name() != first.Name {
		t.Errorf("the first function is %q, which the runtime calls %q", first.Name, seen.Name())
	}
}
