//go:build (!unix && !windows) || aix

package scratch

import (
	"errors"
	"os"
)

func user() string { return "" }

func hold(string) (*os.File, error) { return nil, errors.ErrUnsupported }
