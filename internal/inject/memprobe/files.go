//go:build go1.23

package memprobe

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

// OpenFiles counts the open file descriptors, or returns -1 where the system does not list them.
func OpenFiles() int {
	var path string
	switch runtime.GOOS {
	case "linux", "android":
		path = "/proc/self/fd"
	case "darwin":
		path = "/dev/fd"
	default:
		return -1
	}
	dir, err := os.Open(path)
	if err != nil {
		return -1
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return -1
	}
	return len(names) - 1 // less the folder itself
}

// settleFiles collects garbage, and lets finalizers close the files in it.
func settleFiles() int {
	runtime.GC()
	done := make(chan struct{})
	runtime.SetFinalizer(new([32]byte), func(*[32]byte) { close(done) })
	runtime.GC()
	timeout := time.NewTimer(grace)
	defer timeout.Stop()
	select {
	case <-done:
	case <-timeout.C:
	}
	// Finalizers run in no fixed order, so the last file may close after ours.
	count := OpenFiles()
	for range 20 {
		runtime.Gosched()
		previous := count
		if count = OpenFiles(); count >= previous {
			break
		}
	}
	return count
}

// fileSites finds where the files and sockets that are still open were opened,
// in a profile of every allocation. One that was dropped without Close shows
// for one more collection, because its finalizer keeps it.
func fileSites(p, base heapProfile) []Site {
	var sites []Site
	for _, site := range p.sitesSince(base, func(c change) int64 { return c.objects }) {
		if made := site.Stack[0].Function; made != "os.newFile" && made != "net.newFD" {
			continue
		}
		// Keep the call that the workload made, such as os.Open, and not its insides.
		if caller := slices.IndexFunc(site.Stack, isOutsideOSAndNet); caller > 0 {
			site.Stack = site.Stack[caller-1:]
		}
		sites = append(sites, site)
	}
	return largest(sites)
}

func isOutsideOSAndNet(f Frame) bool {
	return !strings.HasPrefix(f.Function, "os.") && !strings.HasPrefix(f.Function, "net.")
}
