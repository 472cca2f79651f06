package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/benchmarks/server"
)

func BenchmarkWordserver(b *testing.B) {
	s := server.Start(b, benchmarks.Program{Package: ".", Args: []string{"-addr", "{addr}"}})
	benchmarks.Load(b, benchmarks.Traffic{Rate: 2000, Server: s}, func(ctx context.Context) error {
		return post(ctx, "http://"+s.Addr, "four words to count")
	})
}

// client keeps a connection for each request that may be under way.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}

func post(ctx context.Context, url, text string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(text))
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return err
}
