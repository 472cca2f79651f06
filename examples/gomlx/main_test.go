package main

import (
	"bufio"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if os.Getenv("GOMLX_EXAMPLE_CHILD") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestKilledRunsEndWithTheSameWeights(t *testing.T) {
	command := func(dir string) *exec.Cmd {
		cmd := exec.Command(os.Args[0], "--checkpoints", dir, "--steps", "405")
		cmd.Env, cmd.Stderr = append(os.Environ(), "GOMLX_EXAMPLE_CHILD=1"), os.Stderr
		return cmd
	}
	whole, err := command(t.TempDir()).Output()
	ending := regexp.MustCompile(`step 405 loss 0\.[0-2]\d+\n(weights \w+\n)$`).FindSubmatch(whole)
	if err != nil || ending == nil {
		t.Fatalf("%v after:\n%s", err, whole)
	}
	dir := t.TempDir()
	for range 6 {
		cmd := command(dir)
		stdout, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("the run did not start", err)
		}
		// The line of the second save shows that the first is complete.
		for lines, saves := bufio.NewScanner(stdout), 0; saves < 2 && lines.Scan(); {
			saves += strings.Count(lines.Text(), "loss")
		}
		time.Sleep(rand.N(10 * time.Millisecond))
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	for range 2 { // the second has no step left
		if out, err := command(dir).Output(); err != nil || !strings.HasPrefix(string(out), "resumed") || !strings.HasSuffix(string(out), string(ending[1])) {
			t.Errorf("%v after:\n%s\nwant %s", err, out, ending[1])
		}
	}
}
