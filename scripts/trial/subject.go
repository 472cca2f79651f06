package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:embed testdata/subject
var sources embed.FS

// subject is the scratch repository, and the tools that judge it.
type subject struct {
	scratch, dir string
	repeats      string // repeats.go as it is committed
}

// newSubject must run inside this project, whose gonum and benchstat it uses.
func newSubject(ctx context.Context) (_ *subject, err error) {
	s := &subject{}
	if s.scratch, err = os.MkdirTemp("", "trial-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.remove()
		}
	}()
	s.dir = filepath.Join(s.scratch, "subject")
	files, _ := fs.Sub(sources, "testdata/subject")
	repeats, _ := fs.ReadFile(files, "repeats.go")
	s.repeats = string(repeats)
	gonum, err := output(ctx, "", "go", "list", "-m", "gonum.org/v1/gonum")
	if err != nil {
		return nil, err
	}
	goMod := "module example.com/subject\n\ngo 1.26\n\nrequire " + gonum
	if err := errors.Join(os.CopyFS(s.dir, files), s.write("go.mod", goMod)); err != nil {
		return nil, err
	}
	if _, err := output(ctx, "", "go", "build", "-o", s.scratch+string(filepath.Separator),
		"github.com/tensorbench/tensorbench/cmd/tensorbench", "golang.org/x/perf/cmd/benchstat"); err != nil {
		return nil, err
	}
	if _, err := output(ctx, s.dir, "go", "mod", "tidy"); err != nil {
		return nil, err
	}
	for _, command := range []string{"init --quiet --initial-branch=main", "add --all", "commit --quiet --message=base"} {
		if _, err := s.git(ctx, strings.Fields(command)...); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *subject) git(ctx context.Context, args ...string) (string, error) {
	out, err := output(ctx, s.dir, "git", append(strings.Fields("-c user.name=trial -c user.email=trial@example.com -c commit.gpgsign=false"), args...)...)
	return strings.TrimSpace(out), err
}

func (s *subject) remove() { _ = os.RemoveAll(s.scratch) }

func (s *subject) write(name, text string) error {
	return os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644)
}

// output also returns what a failed command printed.
func output(ctx context.Context, dir, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return string(out), err
}

var repeatsLine = regexp.MustCompile(`repeats(\w+) *= (\d+)`)

// targets lists the selected benchmarks that can be slowed by exactly the wanted share.
func (s *subject) targets(with settings) ([]string, error) {
	selected, err := regexp.Compile(with.bench)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range repeatsLine.FindAllStringSubmatch(s.repeats, -1) {
		if count, _ := strconv.Atoi(m[2]); selected.MatchString(strings.Split(functionOf(m[1]), "/")[0]) && count*with.slowdown%100 == 0 {
			names = append(names, m[1])
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no benchmark that matches %q can be made exactly %d%% slower", with.bench, with.slowdown)
	}
	return names, nil
}

// reaches reports whether the edits change that piece of work.
func (s *subject) reaches(work string) bool { return strings.Contains(s.repeats, "\trepeats"+work+" ") }

// functionOf returns the benchmark that times a piece of work.
func functionOf(work string) string {
	if work == "Dot" || work == "LogSumExp" {
		return "BenchmarkFloats/" + work
	}
	return "Benchmark" + work
}

// edit changes the timed code of each benchmark in repeats.go at no cost, adds code
// and data of random sizes that nothing runs, and slows the planted benchmarks.
func (s *subject) edit(random *rand.Rand, planted []string, percent int) error {
	var unrelated strings.Builder
	fmt.Fprintf(&unrelated, "package subject\n\nvar small, table = [%d]int{1}, [%d]int{1}\n\n", 1+random.IntN(7), 1+random.IntN(2000))
	calls := "x"
	for i := range 1 + random.IntN(8) {
		fmt.Fprintf(&unrelated, "//go:noinline\nfunc step%d(x int) int {\n", i)
		for range 1 + random.IntN(30) {
			fmt.Fprintf(&unrelated, "\tx = x*%d + table[uint(x)%%uint(len(table))] + small[uint(x)%%uint(len(small))]\n", 3+random.IntN(1000))
		}
		unrelated.WriteString("\treturn x\n}\n\n")
		calls = fmt.Sprintf("step%d(%s)", i, calls)
	}
	fmt.Fprintf(&unrelated, "func Unrelated(x int) int { return %s }\n", calls)

	repeats := repeatsLine.ReplaceAllStringFunc(s.repeats, func(line string) string {
		m := repeatsLine.FindStringSubmatch(line)
		if count, _ := strconv.Atoi(m[2]); slices.Contains(planted, m[1]) {
			return fmt.Sprintf("repeats%s = %d", m[1], count+count*percent/100)
		}
		return line
	})
	repeats = strings.Replace(repeats, "edition = 1\n", fmt.Sprintf("edition = %d\n", 2+random.IntN(1<<30)), 1)
	return errors.Join(s.write("unrelated.go", unrelated.String()), s.write("repeats.go", repeats))
}
