//go:build !linux || !(amd64 || arm64)

package counter

import "errors"

type event struct{}

func openEvent(string, int) (event, error) { return event{}, checkPerf() }
func (event) read() (int64, error)         { return 0, checkPerf() }
func (event) close()                       {}

func checkPerf() error { return errors.New("they need Linux on amd64 or arm64") }
