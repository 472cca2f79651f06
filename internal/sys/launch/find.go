// Package launch finds, starts and watches the programs that benchmarks run.
//
// Under the gate those are built beforehand, once for each side and layout, and a list says where. Otherwise it builds them itself.
package launch

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	// FolderVariable names the folder of the programs that the gate has built, which has their List.
	FolderVariable = "TENSORBENCH_PROGRAMS"
	List           = "programs.json"
	// KindVariable and ProfileVariable ask such a program for a profile.
	KindVariable    = "TENSORBENCH_PROFILE_KIND"
	ProfileVariable = "TENSORBENCH_PROFILE"
	// StopSuffix ends the name of a file that makes a server write its profile, and then remove that file.
	StopSuffix = ".stop"
)

// Built is an entry of the List.
type Built struct{ ImportPath, Dir string }

// Binary returns where a program lies in a folder of programs. It keeps the name that go build gives it.
func Binary(folder, importPath string) string {
	name := path.Base(importPath)
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(folder, url.QueryEscape(importPath), name)
}

// Find returns the binary of a main package, which is named as for go build. It builds into scratch what the gate has not.
func Find(pkg, scratch string) (string, error) {
	dir, err := filepath.Abs(pkg)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		pkg = dir // also without ./ in front
	}
	if folder := os.Getenv(FolderVariable); folder != "" {
		var list []Built
		text, _ := os.ReadFile(filepath.Join(folder, List)) // without one, it builds
		_ = json.Unmarshal(text, &list)
		for _, built := range list {
			if built.ImportPath == pkg || built.Dir == pkg {
				Touch(Binary(folder, built.ImportPath))
				return Binary(folder, built.ImportPath), nil
			}
		}
		scratch = folder
	}
	binary := Binary(scratch, filepath.ToSlash(pkg))
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	return binary, build(pkg, binary)
}

// build renames the binary into place, since another process of the gate may want it too.
func build(pkg, binary string) error {
	if name, _ := exec.Command("go", "list", "-f={{.Name}}", pkg).Output(); len(name) > 0 && strings.TrimSpace(string(name)) != "main" {
		return fmt.Errorf("%s is not a main package", pkg)
	}
	temporary := fmt.Sprint(binary, ".", os.Getpid())
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", temporary, pkg).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return os.Rename(temporary, binary)
}

// Touch opens a file, or all in a folder. The gate does not see what a child opens, and learns so what a program may read.
func Touch(root string) {
	if os.Getenv(FolderVariable) == "" {
		return
	}
	const most = 10_000
	seen := 0
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink) {
			if file, err := os.Open(path); err == nil {
				file.Close()
			}
		}
		if seen++; seen > most {
			return fs.SkipAll
		}
		return nil
	})
}
