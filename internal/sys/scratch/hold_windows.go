package scratch

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func user() string {
	token, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return ""
	}
	return token.User.Sid.String()
}

// hold opens a file beside the folder, unshared and not inheritable.
// Windows deletes it when the handle closes, also if the process is killed.
func hold(path string) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path + ".lock")
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE|windows.DELETE, 0, nil, windows.CREATE_NEW, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	// Access is denied to a file whose deletion is pending.
	if errors.Is(err, fs.ErrExist) || errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return nil, errTaken
	}
	if err != nil {
		return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	lock := os.NewFile(uintptr(handle), path+".lock")
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeDir || isForeign(path) {
		_ = lock.Close()
		return nil, errTaken
	}
	return lock, nil
}

// isForeign reports whether another account owns path. What an elevated process makes belongs to Administrators.
func isForeign(path string) bool {
	about, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false // the file system has no owners
	}
	owner, _, err := about.Owner()
	if err != nil || owner == nil || owner.String() == user() {
		return false
	}
	member, _ := windows.Token(0).IsMember(owner)
	return !member
}
