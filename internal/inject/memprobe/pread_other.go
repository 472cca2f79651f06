//go:build go1.23 && !linux

package memprobe

import "os"

// readOnce is never called here, since openNative fails.
func readOnce(*os.File, []byte) []byte { return nil }
