//go:build !linux

package vfs

import "os"

func startWriting(*os.File, int64, int64) error { return nil }

func reserve(*os.File, int64) {}
