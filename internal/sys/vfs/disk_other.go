//go:build (!unix && !windows) || aix

package vfs

import (
	"errors"
	"os"
)

// Without a lock, a folder on these systems can be read but not written.

func rename(string, string) error { return errors.ErrUnsupported }
func syncDir(string) error        { return errors.ErrUnsupported }
func lock(*os.File) error         { return errors.ErrUnsupported }
func unlock(*os.File) error       { return errors.ErrUnsupported }
