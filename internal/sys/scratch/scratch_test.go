//go:build unix && !aix

package scratch

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// privateTemp points TMPDIR, through a link, at a new folder.
func privateTemp(t *testing.T) string {
	temp, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(temp, link))
	t.Setenv("TMPDIR", link)
	return temp
}

func open(t *testing.T, key string) *Folder {
	t.Helper()
	folder, err := Open(key)
	must(t, err)
	t.Cleanup(folder.Close)
	return folder
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("%s holds %v, error %v", dir, entries, err)
	}
}

func TestAKeyGetsItsLowestFreeSlot(t *testing.T) {
	temp := privateTemp(t)
	first, second, other := open(t, "a"), open(t, "a"), open(t, "b")
	info, err := os.Lstat(first.Path)
	must(t, err)
	if filepath.Dir(first.Path) != temp || info.Mode().Perm() != 0o700 || len(info.Name()) > 20 {
		t.Errorf("got %s with mode %v", first.Path, info.Mode())
	}
	first.Close()
	again := open(t, "a")
	if again.Path != first.Path || second.Path == first.Path || other.Path == first.Path {
		t.Errorf("got %s, %s, %s, and then %s", first.Path, second.Path, other.Path, again.Path)
	}
	first.Close() // must not remove its successor
	wantEmpty(t, again.Path)
}

func TestCloseLeavesNothing(t *testing.T) {
	temp, outside := privateTemp(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(outside, "kept"), nil, 0o600))
	folder := open(t, "a")
	inner := filepath.Join(folder.Path, "outer", "inner")
	must(t, os.MkdirAll(inner, 0o700))
	must(t, os.Symlink(outside, filepath.Join(inner, "link")))
	must(t, os.Chmod(inner, 0o500))
	must(t, os.Chmod(filepath.Dir(inner), 0))
	folder.Close()
	wantEmpty(t, temp)
	_, err := os.Stat(filepath.Join(outside, "kept"))
	must(t, err)
}

func TestRunsAtOnceNeverShareAFolder(t *testing.T) {
	temp := privateTemp(t)
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			for range 25 {
				folder, err := Open("a")
				if err == nil {
					mark := filepath.Join(folder.Path, "mine")
					if err = os.Mkdir(mark, 0o700); err == nil {
						err = os.Remove(mark)
					}
				}
				if folder.Close(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	runs.Wait()
	wantEmpty(t, temp)
}

func TestAKilledOwnersFolderIsRemoved(t *testing.T) {
	if os.Getenv("SCRATCH_TEST_OWNER") != "" {
		folder := open(t, "a")
		must(t, os.WriteFile(filepath.Join(folder.Path, "file"), nil, 0o600))
		// This child outlives its parent, until the test closes their input.
		child := exec.Command("cat")
		child.Stdin = os.Stdin
		must(t, child.Start())
		fmt.Println(folder.Path)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	temp := privateTemp(t)
	input, keepAlive, err := os.Pipe()
	must(t, err)
	defer input.Close()
	defer keepAlive.Close()
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env, owner.Stdin = append(os.Environ(), "SCRATCH_TEST_OWNER=1"), input
	output, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())
	path, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)

	open(t, "b").Close()
	_, err = os.Stat(filepath.Join(strings.TrimSpace(path), "file"))
	must(t, err)

	must(t, owner.Process.Kill())
	_ = owner.Wait()
	open(t, "b").Close()
	wantEmpty(t, temp)
}

func TestWhatIsNotOursStays(t *testing.T) {
	for name, plant := range map[string]func(t *testing.T, path string){
		"link": func(t *testing.T, path string) { must(t, os.Symlink(t.TempDir(), path)) },
		"another user's folder": func(t *testing.T, path string) {
			must(t, os.Mkdir(path, 0o777))
			if os.Chown(path, os.Geteuid()+1, -1) != nil {
				t.Skip("only root can give a folder away")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			lookalike := filepath.Join(privateTemp(t), "tb-202501011200-1")
			must(t, os.Mkdir(lookalike, 0o700))
			first := open(t, "a")
			first.Close()
			plant(t, first.Path)
			kept := filepath.Join(first.Path, "kept")
			must(t, os.WriteFile(kept, nil, 0o600))
			second := open(t, "a")
			if second.Close(); second.Path == first.Path {
				t.Error("the planted name was used")
			}
			for _, path := range []string{kept, lookalike} {
				_, err := os.Stat(path)
				must(t, err)
			}
		})
	}
}
