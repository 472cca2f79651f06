package main

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
)

const childEnv = "TRAIN_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(childEnv) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

var ending = regexp.MustCompile(`test accuracy ([0-9.]+)%\nweights ([0-9a-f]{64})\n$`)

func finish(t *testing.T, c config) (output, hash string, accuracy float64) {
	t.Helper()
	var out strings.Builder
	err := run(t.Context(), c, &out)
	match := ending.FindStringSubmatch(out.String())
	if err != nil || match == nil {
		t.Fatalf("error %v after:\n%s", err, &out)
	}
	accuracy, _ = strconv.ParseFloat(match[1], 64)
	return out.String(), match[2], accuracy
}

// kill starts a run, and kills it a little after it begins a save.
func kill(t *testing.T, c config, cores int) {
	cmd := exec.Command(os.Args[0], "--checkpoints", c.checkpoints, "--steps", fmt.Sprint(c.steps))
	cmd.Env, cmd.Stderr = append(os.Environ(), childEnv+"=1", fmt.Sprint("GOMAXPROCS=", cores)), os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan() && !strings.HasPrefix(lines.Text(), "step"); {
	}
	time.Sleep(rand.N(10 * time.Millisecond))
	_ = cmd.Process.Kill() // it may have finished
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() == 2 {
		t.Fatal("the run failed by itself")
	}
}

func TestBrokenRunsEndWithTheSameWeights(t *testing.T) {
	const steps = 205 // about seven epochs
	_, want, accuracy := finish(t, config{checkpoints: t.TempDir(), steps: steps})
	if accuracy < 90 {
		t.Errorf("accuracy %v%%", accuracy)
	}

	c := config{checkpoints: t.TempDir(), steps: 30} // the end of an epoch
	if _, hash, _ := finish(t, c); hash == want {
		t.Fatal("the hash does not depend on the training")
	}
	c.steps = steps
	for i := range 10 {
		kill(t, c, 1+i%3)
	}
	if out, got, _ := finish(t, c); got != want || !strings.HasPrefix(out, "resumed") {
		t.Errorf("after kills, want weights %s:\n%s", want, out)
	}

	files, _ := filepath.Glob(filepath.Join(c.checkpoints, "*.safetensors"))
	if err := os.Truncate(files[len(files)-1], 5000); err != nil {
		t.Fatal(err)
	}
	if out, got, _ := finish(t, c); got != want || !strings.HasPrefix(out, "skipped") {
		t.Errorf("after damage, want weights %s:\n%s", want, out)
	}

	c.steps = 10
	if err := run(t.Context(), c, new(strings.Builder)); err == nil || !strings.Contains(err.Error(), "already at step 205") {
		t.Errorf("asked for fewer steps than were done: %v", err)
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	net, x, labels := newNetwork(3), mat.NewDense(2, 3, []float64{1, -2, 0.5, 0.3, 0.7, -1}), []int64{4, 9}
	net.plan.Recomputed = len(net.layers) // it keeps nothing
	for name, p := range net.params {
		for i := 0; i < len(values(p.value)); i += 7 {
			const h = 1e-6
			lossAfter := func(change float64) float64 {
				values(p.value)[i] += change
				loss, _ := net.gradient(x, labels)
				return loss
			}
			want := (lossAfter(h) - lossAfter(-2*h)) / (2 * h)
			if lossAfter(h); math.Abs(values(p.grad)[i]-want) > 1e-6 {
				t.Fatalf("%s[%d]: got %v, want %v", name, i, values(p.grad)[i], want)
			}
		}
	}
}

func TestFashionMNIST(t *testing.T) {
	folder := os.Getenv("FASHION_MNIST")
	if folder == "" {
		t.Skip("slow: set FASHION_MNIST to the dataset's folder to run it")
	}
	if _, _, accuracy := finish(t, config{checkpoints: t.TempDir(), data: folder, steps: 2000}); accuracy < 85 {
		t.Errorf("accuracy %v%%, want 85%%", accuracy)
	}
}
