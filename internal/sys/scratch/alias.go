package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var aliasName = regexp.MustCompile(`^tb[0-9a-f]{2}$`)

// Alias returns a very short path for a folder inside a scratch folder, or the folder's own if there is none to be had.
// The path of a unix socket has room for about a hundred bytes, and b.TempDir takes most of them.
func Alias(folder string) string {
	for slot := range 256 {
		link, _ := filepath.Abs(filepath.Join(os.TempDir(), fmt.Sprintf("tb%02x", slot)))
		err := os.Symlink(folder, link)
		if err == nil {
			return link
		}
		if !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return folder
}

// removeAliases removes those that lead into a scratch folder. It is due while that is still held.
func removeAliases(folder string) {
	temp := filepath.Dir(folder)
	entries, _ := os.ReadDir(temp)
	for _, entry := range entries {
		if !aliasName.MatchString(entry.Name()) {
			continue
		}
		link := filepath.Join(temp, entry.Name())
		if target, err := os.Readlink(link); err == nil && strings.HasPrefix(target, folder+string(filepath.Separator)) {
			_ = os.Remove(link)
		}
	}
}
