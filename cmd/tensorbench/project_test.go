package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/results"
)

// asCommand makes the test binary act as tensorbench, so tests see real signals and exit codes.
const asCommand = "TENSORBENCH_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

// allTests is set by make test-all, and in CI.
var allTests = os.Getenv("TENSORBENCH_ALL_TESTS") != ""

// long marks a costly run of the whole gate, whose parts have quicker tests.
func long(t *testing.T) {
	t.Helper()
	if !allTests {
		t.Skip("make test-all runs it")
	}
}

// goCache is asked for once, since each project has a cache folder of its own.
var goCache = sync.OnceValue(func() string {
	out, _ := exec.Command("go", "env", "GOCACHE").Output()
	return strings.TrimSpace(string(out))
})

// project is a real git repository with a Go module that does not import tensorbench.
type project struct {
	t    *testing.T
	root string
	dir  string // where commands run
	temp string // the command's TMPDIR
	env  []string

	cache string // the command's XDG_CACHE_HOME
}

// newProject commits the files, and a go.mod unless they have their own, on main.
func newProject(t *testing.T, files map[string]string) *project {
	t.Helper()
	if testing.Short() {
		t.Skip("builds test binaries")
	}
	p := &project{t: t, root: filepath.Join(t.TempDir(), "my repo"), temp: t.TempDir(), cache: t.TempDir()}
	p.dir = p.root
	p.write(map[string]string{"go.mod": "module example.com/shop\n\ngo 1.24\n"})
	p.write(files)
	p.git("init", "--quiet", "--initial-branch=main")
	p.commit()
	return p
}

// write removes a file whose text is empty.
func (p *project) write(files map[string]string) {
	p.t.Helper()
	for name, text := range files {
		path := filepath.Join(p.root, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
		if text == "" {
			err = os.Remove(path)
		}
		if err != nil {
			p.t.Fatal(err)
		}
	}
}

func (p *project) git(args ...string) string {
	p.t.Helper()
	cmd := exec.Command("git", append([]string{
		"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "-c", "protocol.file.allow=always",
	}, args...)...)
	cmd.Dir = p.root
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (p *project) commit() {
	p.t.Helper()
	p.git("add", "--all")
	p.git("commit", "--quiet", "--allow-empty", "--message=change")
}

// snapshot returns every file of the repository, those in .git too.
func (p *project) snapshot() map[string]string {
	p.t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(p.root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	})
	if err != nil {
		p.t.Fatal(err)
	}
	return files
}

func (p *project) command(args ...string) *exec.Cmd {
	p.t.Helper()
	self, err := os.Executable()
	if err != nil {
		p.t.Fatal(err)
	}
	cmd := exec.Command(self, args...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), asCommand+"=1", "TMPDIR="+p.temp, "GOMAXPROCS=2", "GITHUB_BASE_REF=", "CI_MERGE_REQUEST_DIFF_BASE_SHA=",
		"CI_MERGE_REQUEST_TARGET_BRANCH_SHA=", "CI_NODE_INDEX=", "JOB_COMPLETION_INDEX=", "SLURM_ARRAY_TASK_ID=", "XDG_CACHE_HOME="+p.cache, "GOCACHE="+goCache())
	cmd.Env = append(cmd.Env, p.env...)
	return cmd
}

// outcome is a finished command.
type outcome struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

func (p *project) run(args ...string) outcome {
	p.t.Helper()
	return p.execute(p.command(args...))
}

func (p *project) execute(cmd *exec.Cmd) outcome {
	p.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		p.t.Fatal(err)
	}
	return outcome{p.t, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// gate runs the gate for JSON, and checks that it left nothing behind and changed nothing.
func (p *project) gate(args ...string) outcome {
	p.t.Helper()
	before := p.snapshot()
	o := p.run(append([]string{"gate", "--format=json", "--profiles", p.t.TempDir()}, args...)...)
	p.wantUntouched(before)
	return o
}

func (p *project) wantUntouched(before map[string]string) {
	p.t.Helper()
	if diff := cmp.Diff(before, p.snapshot()); diff != "" {
		p.t.Errorf("the repository changed:\n%s", diff)
	}
	if left, _ := filepath.Glob(filepath.Join(p.temp, "*")); len(left) > 0 {
		p.t.Errorf("left behind: %v", left)
	}
}

// want checks the exit code, and that each text is somewhere in the output.
func (o outcome) want(code int, texts ...string) outcome {
	o.t.Helper()
	if o.code != code {
		o.t.Fatalf("exit code %d, want %d\n%s%s", o.code, code, o.stdout, o.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			o.t.Errorf("the output lacks %q:\n%s%s", text, o.stdout, o.stderr)
		}
	}
	return o
}

func (o outcome) comparison() results.Comparison {
	o.t.Helper()
	var c results.Comparison
	if err := json.Unmarshal([]byte(o.stdout), &c); err != nil {
		o.t.Fatalf("%v\n%s%s", err, o.stdout, o.stderr)
	}
	return c
}

// row returns the one of that benchmark and unit.
func (o outcome) row(name, unit string) results.Row {
	o.t.Helper()
	for _, row := range o.comparison().Benchmarks {
		if row.Name == name && row.Unit == unit {
			return row
		}
	}
	o.t.Fatalf("there is no row of %s in %s:\n%s", name, unit, o.stdout)
	return results.Row{}
}

// wantVerdicts checks all rows of one unit, by name.
func (o outcome) wantVerdicts(unit string, want map[string]results.Verdict) outcome {
	o.t.Helper()
	got := map[string]results.Verdict{}
	for _, row := range o.comparison().Benchmarks {
		if row.Unit == unit {
			got[row.Name] = row.Verdict
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		o.t.Errorf("%s verdicts (-want +got):\n%s\n%s", unit, diff, o.stdout)
	}
	return o
}
