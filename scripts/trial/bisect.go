package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"
)

// bisect makes a new line of harmless commits for each run, slows a benchmark
// from one of them on, and counts how often tensorbench bisect names that one.
func (s *subject) bisect(ctx context.Context, with settings, targets []string) error {
	right := 0
	for i := range uint64(with.runs) {
		number := with.seed + i
		target := targets[number%uint64(len(targets))]
		culprit, err := s.commitLine(ctx, with, rand.New(rand.NewPCG(number, 0)), target)
		if err != nil {
			return err
		}
		began := time.Now()
		with.bench = functionOf(target)
		args := []string{"bisect", "--format=json", "--good=main", "--unit=sec/op", "--profiles=" + s.scratch}
		out, err := output(ctx, s.dir, filepath.Join(s.scratch, "tensorbench"), append(args, with.gateFlags()...)...)
		var named struct {
			Commit    string
			Confirmed bool
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil {
			err = json.Unmarshal([]byte(out), &named)
		}
		right += count(named.Commit == culprit)
		fmt.Printf("edit %d (%.0fs): %s, right %t, confirmed %t, error %v\n", number, time.Since(began).Seconds(), target, named.Commit == culprit, named.Confirmed, err)
		fmt.Printf("so far, runs that named the commit: %d of %d\n", right, i+1)
	}
	return nil
}

func (s *subject) commitLine(ctx context.Context, with settings, random *rand.Rand, target string) (culprit string, err error) {
	if _, err := s.git(ctx, "checkout", "--quiet", "--detach", "main"); err != nil {
		return "", err
	}
	var planted []string
	for n, first := 0, random.IntN(with.commits); n < with.commits && err == nil; n++ {
		if n == first {
			planted = []string{target}
		}
		if err = s.edit(random, planted, with.slowdown); err == nil {
			_, err = s.git(ctx, "commit", "--quiet", "--all", "--message=edit")
		}
		if n == first && err == nil {
			culprit, err = s.git(ctx, "rev-parse", "HEAD")
		}
	}
	return culprit, err
}
