//go:build unix && !aix

package scratch

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func user() string { return strconv.Itoa(os.Geteuid()) }

// hold locks the folder itself, so there is no lock file to leave behind.
// Go opens files close-on-exec, so a child does not keep the lock.
func hold(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
		return nil, errTaken
	}
	if err != nil {
		return nil, err
	}
	if err := lock(dir); err != nil {
		_ = dir.Close()
		return nil, err
	}
	return dir, nil
}

func lock(dir *os.File) error {
	opened, err := dir.Stat()
	if err != nil {
		return err
	}
	if int(opened.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return &fs.PathError{Op: "lock", Path: dir.Name(), Err: errForeign}
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return errTaken
	} else if err != nil {
		return &fs.PathError{Op: "lock", Path: dir.Name(), Err: err}
	}
	// The last holder may have removed the folder since it was opened.
	if named, err := os.Lstat(dir.Name()); err != nil || !os.SameFile(opened, named) {
		return errTaken
	}
	return nil
}

// errForeign ends Open: on a file system that gives every folder to another user, no slot would do.
var errForeign = errors.New("it belongs to another user; point TMPDIR at a local folder")
