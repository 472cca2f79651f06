package footprint

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// grace is how long a program has to end before it is killed.
const grace = 2 * time.Second

// Run starts the command, and samples it until it ends. If limit is positive, it stops the command once that is passed.
// The command stays in our process group, so it keeps the terminal and its signals. No other child may run meanwhile.
func Run(ctx context.Context, cmd *exec.Cmd, limit int64) (*Result, error) {
	// A child whose parent has ended comes to us, and is still counted.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("following the program's children: %w", err)
	}
	if own := readProcess(os.Getpid()); own.memory == 0 {
		return nil, fmt.Errorf("this kernel does not give a process's memory in /proc/%d/status", os.Getpid())
	}
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return nil, fmt.Errorf("this kernel does not list a process's children: %w", err)
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	result, curve, files := &Result{}, &recorder{}, map[int]int64{}
	var stopping time.Time
	for {
		at := time.Now()
		pids := descendants(os.Getpid(), cmd.Process.Pid)
		if bytes := result.sample(pids, files); bytes > 0 && stopping.IsZero() {
			curve.add(at.Sub(began), bytes)
		}
		result.Stopped = limit > 0 && result.Peak > limit
		switch {
		case !stopping.IsZero() && time.Since(stopping) > grace, limit > 0 && result.Peak > limit+limit/4:
			signalAll(pids, syscall.SIGKILL)
			stopping = at.Add(-grace)
		case stopping.IsZero() && (result.Stopped || ctx.Err() != nil):
			signalAll(pids, syscall.SIGTERM)
			stopping = at
		}
		select {
		case err := <-ended:
			if result.Seconds = time.Since(began).Seconds(); !stopping.IsZero() {
				signalAll(descendants(os.Getpid(), 0), syscall.SIGKILL)
			} else if err != nil && ctx.Err() == nil {
				result.Exit = err.Error()
			}
			curve.finish(result)
			return result, nil
		// Reading a large process costs it time too, so that is done a tenth of the time at most.
		case <-time.After(max(min(at.Sub(began)/10, 10*time.Millisecond), time.Millisecond, 10*time.Since(at))):
		}
	}
}

// sample returns the memory of all processes together. files holds the most page cache that each has had.
func (r *Result) sample(pids []int, files map[int]int64) (total int64) {
	var resident int64
	running := 0
	for _, pid := range pids {
		p := readProcess(pid)
		if p.memory == 0 {
			continue // it has ended
		}
		if len(pids) > 1 {
			p.memory = sharedFairly(pid, p.memory)
		}
		total, resident, running, files[pid] = total+p.memory, resident+p.memory+p.files, running+1, max(files[pid], p.files)
		// The kernel's own peak catches a spike between two samples.
		r.Peak, r.PeakResident = max(r.Peak, p.highest-files[pid]), max(r.PeakResident, p.highest)
	}
	r.Peak, r.PeakResident, r.Processes = max(r.Peak, total), max(r.PeakResident, resident), max(r.Processes, running)
	return total
}

type process struct{ memory, files, highest int64 }

func readProcess(pid int) process {
	sizes := readSizes(fmt.Sprintf("/proc/%d/status", pid))
	return process{sizes["RssAnon"] + sizes["RssShmem"] + sizes["VmSwap"], sizes["RssFile"], sizes["VmHWM"]}
}

// sharedFairly divides each page among the processes that share it. Another user's process allows only the plain figure.
func sharedFairly(pid int, plain int64) int64 {
	if sizes := readSizes(fmt.Sprintf("/proc/%d/smaps_rollup", pid)); sizes["Pss_Anon"] > 0 {
		return sizes["Pss_Anon"] + sizes["Pss_Shmem"] + sizes["SwapPss"]
	}
	return plain
}

func readSizes(path string) map[string]int64 {
	text, _ := os.ReadFile(path)
	sizes := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[2] == "kB" {
			kib, _ := strconv.ParseInt(fields[1], 10, 64)
			sizes[strings.TrimSuffix(fields[0], ":")] = kib << 10
		}
	}
	return sizes
}

// descendants also reaps the orphans that have come to us and ended. The command itself is left to its own Wait.
func descendants(pid, command int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, err := strconv.Atoi(field)
			if err != nil {
				continue
			}
			if pid == os.Getpid() && child != command {
				_, _ = syscall.Wait4(child, nil, syscall.WNOHANG, nil)
			}
			if !borrowsMemory(pid, child) {
				pids = append(append(pids, child), descendants(child, command)...)
			}
		}
	}
	return pids
}

// borrowsMemory reports whether a child of vfork has yet to start its program. It would show its parent's memory as its own.
func borrowsMemory(parent, child int) bool {
	const compareMemory = 1 // KCMP_VM
	differs, _, errno := syscall.Syscall6(unix.SYS_KCMP, uintptr(parent), uintptr(child), compareMemory, 0, 0, 0)
	return errno == 0 && differs == 0
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}
