package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

// Program is one that is ready to be started again and again.
type Program struct {
	Binary    string
	Args, Env []string
	Files     fs.FS
	// Scratch holds its input, its outputs and its working folder.
	Scratch  string
	testdata string
}

// The files in Scratch.
const (
	Stdout = "stdout"
	stderr = "stderr"
	stdin  = "stdin"
	work   = "work"
)

// Prepare finds the program, and stores its input.
func (p *Program) Prepare(pkg string, input []byte) (err error) {
	if p.Binary, err = Find(pkg, p.Scratch); err != nil {
		return err
	}
	if _, err := os.Stat("testdata"); err == nil {
		p.testdata, _ = filepath.Abs("testdata") // Find has asked for the folder too
		Touch(p.testdata)
	}
	for _, arg := range append(p.Args[:len(p.Args):len(p.Args)], p.Env...) {
		if value := arg[strings.Index(arg, "=")+1:]; filepath.IsAbs(value) && filepath.Dir(value) != value {
			Touch(value)
		}
	}
	return os.WriteFile(filepath.Join(p.Scratch, stdin), input, 0o600)
}

// Command makes a fresh working folder, and returns what starts the program there. Its streams are files, so nothing
// here works for it while it runs. The caller calls release once it has started.
func (p *Program) Command(keepOutput bool) (_ *exec.Cmd, release func(), _ error) {
	cmd := exec.Command(p.Binary, p.Args...)
	cmd.Dir, cmd.SysProcAttr = filepath.Join(p.Scratch, work), proc.Attributes()
	cmd.Env = append(cmd.Environ(), p.Env...)
	if err := p.makeFolder(cmd.Dir); err != nil {
		return nil, nil, err
	}
	output := os.DevNull
	if keepOutput {
		output = filepath.Join(p.Scratch, Stdout)
	}
	in, errIn := os.Open(filepath.Join(p.Scratch, stdin))
	out, errOut := os.Create(output)
	errs, errErrs := os.Create(filepath.Join(p.Scratch, stderr))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, errs
	release = func() { _, _, _ = in.Close(), out.Close(), errs.Close() }
	if err := errors.Join(errIn, errOut, errErrs); err != nil {
		release()
		return nil, nil, err
	}
	return cmd, release, nil
}

func (p *Program) makeFolder(dir string) error {
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	if p.Files != nil {
		if err := os.CopyFS(dir, p.Files); err != nil {
			return fmt.Errorf("copying Files: %w", err)
		}
	}
	if p.testdata != "" {
		_ = os.Symlink(p.testdata, filepath.Join(dir, "testdata")) // Files may have its own, and Windows may allow no link
	}
	return nil
}

// Blame adds the end of standard error to a failure.
func (p *Program) Blame(err error) error {
	const most = 2000
	text, _ := os.ReadFile(filepath.Join(p.Scratch, stderr)) // it may never have started
	if len(text) > 2*most {
		text = append(append(text[:most:most], "\n...\n"...), text[len(text)-most:]...)
	}
	if len(text) == 0 {
		return fmt.Errorf("%s: %w", filepath.Base(p.Binary), err)
	}
	return fmt.Errorf("%s: %w; its standard error:\n%s", filepath.Base(p.Binary), err, strings.TrimSpace(string(text)))
}
