package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/checkpointer"
	"github.com/tensorbench/tensorbench/tensor"
)

// wantCkpt runs a ckpt command, and looks for phrases in its output with the
// spacing collapsed.
func wantCkpt(t *testing.T, args []string, wantCode int, phrases ...string) {
	t.Helper()
	var out bytes.Buffer
	cmd := newCkptCommand()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	if code := execute(t.Context(), cmd, args); code != wantCode {
		t.Errorf("%v: exit code %d, want %d\n%s", args, code, wantCode, &out)
	}
	if args[len(args)-1] == "--format=json" && !json.Valid(out.Bytes()) || bytes.ContainsRune(out.Bytes(), '\x1b') {
		t.Errorf("%v: bad JSON, or an escape code, in %q", args, &out)
	}
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), phrase) {
			t.Errorf("%v: no %q in\n%s", args, phrase, &out)
		}
	}
}

// ckptStore makes three checkpoints, and keeps the writer open as training would.
func ckptStore(t *testing.T) (dir string, files []string) {
	dir = t.TempDir()
	store, err := checkpointer.Open(dir, checkpointer.StoreOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	for i, tensors := range []map[string]tensor.Tensor{
		{"a": tensor.Vector([]float32{float32(math.NaN()), 0}), "\x1b[2J": tensor.Scalar(1.0)},
		{"a": tensor.Vector([]float32{1, 1})},
		{"a": tensor.Vector([]float32{4, 5}), "b": tensor.Vector([]float32{12})},
	} {
		info, err := store.Save(t.Context(), tensors, checkpointer.Step(int64(100*i)), checkpointer.Metric("loss", 1/float64(i)))
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, info.File)
	}
	return dir, files
}

func TestCkptOnASoundStore(t *testing.T) {
	dir, _ := ckptStore(t)
	wantCkpt(t, []string{"ls", dir}, 0, "id step time", "loss=+Inf 1 100 20", "loss=0.5")
	wantCkpt(t, []string{"ls", dir, "0", "2"}, 0, "2 b float32 [1] -")
	wantCkpt(t, []string{"ls", dir, "--format=json"}, 0, `"schema": 1`, `"loss": null`, `"raw_bytes": 12`, `"problems": []`)
	wantCkpt(t, []string{"verify", dir}, 0, "3 sound, 0 failed")
	wantCkpt(t, []string{"diff", dir}, 0, "a changed 5 b added 12 distance from 1 to 2: 13")
	wantCkpt(t, []string{"diff", dir, "2", "1", "--format=markdown"}, 0, "| b | removed | 12 |")
	wantCkpt(t, []string{"diff", dir, "0", "1", "--format=json"}, 0, `"to": 1, "distance": null`)

	const frozen = "../../checkpointer/testdata/v1"
	wantCkpt(t, []string{"ls", frozen, "1", "2"}, 0, "1 ramp float32 [8 8] -", "2 b float64 [2] 4", "epoch=2")
}

func TestCkptOnADamagedStore(t *testing.T) {
	dir, files := ckptStore(t)
	data, err := os.ReadFile(files[2])
	if err != nil {
		t.Fatal(err)
	}
	clear(data[len(data)-12:])
	if err := os.WriteFile(files[2], data, 0o666); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(files[0], 20); err != nil {
		t.Fatal(err)
	}
	name := filepath.Base(files[2])
	wantCkpt(t, []string{"verify", dir}, 2, filepath.Base(files[0]), name+`: tensor "a"`, name+`: tensor "b"`, "1 sound, 2 failed")
	wantCkpt(t, []string{"verify", dir, "--format=json"}, 2, `"sound": [ 1 ]`, `"tensor": "b"`)
	wantCkpt(t, []string{"verify", dir, "1"}, 0, "1 sound")
	wantCkpt(t, []string{"ls", dir}, 2, "loss=0.5", filepath.Base(files[0]))
	wantCkpt(t, []string{"diff", dir}, 2, name, `tensor "a"`)
}

func TestCkptMistakes(t *testing.T) {
	dir, files := ckptStore(t)
	empty := t.TempDir()
	wantCkpt(t, []string{"ls", empty}, 0, "no checkpoints")
	for phrase, args := range map[string][]string{
		"no checkpoints":      {"verify", empty},
		"holds 0":             {"diff", empty},
		"does not exist":      {"ls", filepath.Join(empty, "typo")},
		"is a file":           {"verify", files[0]},
		"folder is missing":   {"ls"},
		"not a checkpoint ID": {"diff", dir, "first", "last"},
		"two checkpoint IDs":  {"diff", dir, "1"},
		"checkpoint 9":        {"verify", dir, "9"},
		"unknown command":     {"verfy", dir},
	} {
		wantCkpt(t, args, 2, phrase)
	}
	if left, err := os.ReadDir(empty); err != nil || len(left) > 0 {
		t.Errorf("looking left %v; error %v", left, err)
	}
}
