// Package server starts one of the module's programs as the server of a benchmark, for [benchmarks.Load].
//
// It is separate from package benchmarks so that other tests do not link package net.
package server

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/internal/sys/launch"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
)

const readyWithin = 30 * time.Second

// Server is a running program.
type Server struct {
	// Addr is where it listens, such as 127.0.0.1:40123.
	Addr string

	cmd   *exec.Cmd
	ended chan struct{}
}

// Start runs the program on a free loopback port, and returns once that accepts a connection. In its
// Args and Env, {addr} and {port} stand for the address and the port; the variable PORT has the port too.
//
// The program and its children end with the benchmark, however that ends. If the program ends first, the benchmark fails.
func Start(tb testing.TB, p benchmarks.Program) *Server {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	s := &Server{Addr: listener.Addr().String(), ended: make(chan struct{})}
	program := &launch.Program{Args: s.fillIn(p.Args), Env: s.fillIn(append([]string{"PORT={port}"}, p.Env...)), Files: p.Files, Scratch: tb.TempDir()}
	// The port is held until the build is over.
	if err := errors.Join(program.Prepare(p.Package, p.Stdin), listener.Close()); err != nil {
		tb.Fatal(err)
	}
	if err := s.start(program); err != nil {
		tb.Fatal(err)
	}
	dismiss := guard(s.cmd.Process)
	ready := false
	tb.Cleanup(func() {
		if s.hasEnded() && ready {
			tb.Error(program.Blame(fmt.Errorf("the server ended by itself, with %v", s.cmd.ProcessState)))
		}
		s.collectProfile()
		proc.Kill(s.cmd.Process)
		<-s.ended
		dismiss()
	})
	if err := s.awaitReady(); err != nil {
		tb.Fatal(program.Blame(err))
	}
	ready = true
	return s
}

func (s *Server) fillIn(texts []string) (filled []string) {
	_, port, _ := net.SplitHostPort(s.Addr) // it is a listener's
	for _, text := range texts {
		filled = append(filled, strings.NewReplacer("{addr}", s.Addr, "{port}", port).Replace(text))
	}
	return filled
}

func (s *Server) start(program *launch.Program) error {
	cmd, release, err := program.Command(false)
	if err != nil {
		return err
	}
	defer release()
	if err := cmd.Start(); err != nil {
		return err
	}
	s.cmd = cmd
	go func() {
		_ = cmd.Wait() // its state says how it ended
		close(s.ended)
	}()
	return nil
}

func (s *Server) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *Server) awaitReady() error {
	for began := time.Now(); time.Since(began) < readyWithin; time.Sleep(time.Millisecond + time.Since(began)/20) {
		if s.hasEnded() {
			return fmt.Errorf("the server ended before it listened on %s, with %v", s.Addr, s.cmd.ProcessState)
		}
		if conn, err := net.Dial("tcp", s.Addr); err == nil {
			return conn.Close()
		}
	}
	return fmt.Errorf("the server does not listen on %s after %v; pass it {addr} or {port}", s.Addr, readyWithin)
}

// collectProfile lets a server that the gate is profiling write what it has.
func (s *Server) collectProfile() {
	profile := os.Getenv(launch.ProfileVariable)
	if profile == "" || os.WriteFile(profile+launch.StopSuffix, nil, 0o600) != nil {
		return
	}
	defer os.Remove(profile + launch.StopSuffix)
	for began := time.Now(); time.Since(began) < 5*time.Second && !s.hasEnded(); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(profile + launch.StopSuffix); err != nil {
			return
		}
	}
}

// Usage implements [benchmarks.Server], on Linux.
func (s *Server) Usage() (cpu time.Duration, peakBytes int64) {
	return launch.CPU(s.cmd.Process.Pid), launch.Peak(s.cmd.Process.Pid)
}

// guard starts a shell that kills the server's group once its input ends, as it does when this process is killed. Without a shell there is no guard.
func guard(server *os.Process) (dismiss func()) {
	shell := exec.Command("sh", "-c", fmt.Sprintf("read line || kill -9 -%d", server.Pid))
	shell.SysProcAttr = proc.OwnGroup()
	input, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return func() {}
	}
	return func() {
		_, _ = fmt.Fprintln(input)
		_ = shell.Wait()
	}
}
