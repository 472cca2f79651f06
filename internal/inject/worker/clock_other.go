//go:build !linux || !(amd64 || arm64)

package worker

func useOwnClock(string) bool { return false }
