package proc

import (
	"fmt"
	"os"
	"path"
	"strings"
	"time"
)

// Throttled returns how long a CPU quota has held back this process's control group so far. It is 0 on a system without any.
func Throttled() time.Duration {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	folders := []string{"/sys/fs/cgroup", "/sys/fs/cgroup/cpu"} // a container's own, in both versions
	for line := range strings.Lines(string(groups)) {
		if own, ok := strings.CutPrefix(strings.TrimSpace(line), "0::/"); ok {
			for ; own != "" && own != "."; own = path.Dir(own) {
				folders = append(folders, "/sys/fs/cgroup/"+own)
			}
		}
	}
	var most time.Duration
	for _, folder := range folders {
		stat, _ := os.ReadFile(folder + "/cpu.stat")
		most = max(most, throttledIn(string(stat)))
	}
	return most
}

func throttledIn(stat string) time.Duration {
	for line := range strings.Lines(stat) {
		var name string
		var value time.Duration
		switch _, _ = fmt.Sscan(line, &name, (*int64)(&value)); name {
		case "throttled_usec":
			return value * time.Microsecond
		case "throttled_time":
			return value
		}
	}
	return 0
}
