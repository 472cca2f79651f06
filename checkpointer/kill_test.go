package checkpointer

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/sys/reexec"
)

const (
	writerDirEnv = "CHECKPOINTER_TEST_WRITER"
	killValues   = 5000
	killKeep     = 2
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDirEnv); dir != "" {
		writeUntilKilled(dir)
	}
	os.Exit(m.Run())
}

// writeUntilKilled prints -1 once it has the lock, then each acknowledged ID.
func writeUntilKilled(dir string) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1) // the test is gone
	}()
	ctx := context.Background()
	s := must(Open(dir, StoreOptions{Keep: killKeep, Compress: rand.IntN(4) == 0}))
	fmt.Println(-1)
	for id := s.nextID; ; id++ {
		if id%2 == 0 {
			must(s.Save(ctx, model(id, killValues)))
		} else {
			check(s.SaveAsync(ctx, model(id, killValues)))
			check(s.Wait(ctx))
		}
		fmt.Println(id)
	}
}

func TestKilledWritersLoseNothing(t *testing.T) {
	dir := t.TempDir()
	reader := must(Open(dir, StoreOptions{ReadOnly: true}))
	acknowledged, midWrite := int64(-1), 0
	for kill := range 200 {
		cmd := reexec.Command()
		cmd.Env, cmd.Stderr = append(os.Environ(), writerDirEnv+"="+dir), os.Stderr
		must(cmd.StdinPipe())
		lines := bufio.NewReader(must(cmd.StdoutPipe()))
		check(cmd.Start())
		next := func() bool {
			id := int64(-1)
			_, err := fmt.Fscanln(lines, &id)
			acknowledged = max(acknowledged, id)
			return err == nil
		}
		// The time of one save sets the range of the delay, on a disk of any speed.
		opened := next()
		start := time.Now()
		if !opened || !next() {
			t.Fatalf("writer %d did not save: %v", kill, cmd.Wait())
		}
		delay := rand.N(2*time.Since(start) + 1)
		if kill == 0 {
			_, err := Open(dir, StoreOptions{})
			wantError(t, err, ErrLocked)
		}
		time.Sleep(delay)
		check(cmd.Process.Kill())
		for next() {
		}
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() == 2 {
			t.Fatalf("writer %d failed by itself", kill)
		}

		if _, err := os.Stat(filepath.Join(dir, tempName)); err == nil {
			midWrite++
		}
		ids := must(reader.IDs(t.Context()))
		for _, id := range ids {
			if c, err := reader.Get(t.Context(), id); err != nil || !same(c.Tensors, model(id, killValues)) {
				t.Fatalf("kill %d: checkpoint %d is torn; error %v", kill, id, err)
			}
		}
		if int64(len(ids)) < min(killKeep, acknowledged+1) || ids[len(ids)-1] < acknowledged {
			t.Fatalf("kill %d: %d was acknowledged, but the store holds %v", kill, acknowledged, ids)
		}
	}
	t.Logf("%d checkpoints; %d of the kills left a partial file", acknowledged+1, midWrite)
	if midWrite == 0 {
		t.Error("no kill came during a write, so the test proved little")
	}
}
