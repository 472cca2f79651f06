package report

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/analysis/history"
	"github.com/tensorbench/tensorbench/internal/analysis/roofline"
	"github.com/tensorbench/tensorbench/internal/sys/proc"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

func fullPage(r *record.Record) Page {
	frame := func(function string, depth int, base, head float32) record.Flame {
		return record.Flame{Function: function, Depth: depth, Base: base, Head: head}
	}
	for i := range r.Details {
		if d := &r.Details[i]; d.Causes != nil {
			d.Reasons = []record.Reason{{Text: hostile, Place: record.Place{File: hostile}}}
			d.Flame = &record.FlameGraph{Unit: rule.Instructions, Frames: []record.Flame{
				frame("all", 0, 100, 200), frame("example.com/shop.Encode", 1, 40, 150), frame("runtime.memmove", 2, 20, 50), frame("shop.F["+hostile+"]", 2, 0, 50),
				frame("example.com/shop.Sum", 1, 60, 50), frame("runtime.memmove", 2, 20, 20),
			}}
		}
	}
	rate := roofline.Rate{OneCore: 1e3, AllCores: 2e3}
	limits := &roofline.Limits{Cores: 2, FLOPs: rate, FLOPs32: rate, Levels: []roofline.Level{{Name: "memory", Bandwidth: rate}}}
	h := &history.History{Series: []*history.Series{{Key: record.Key{Name: hostile, Unit: "sec/op"}}}}
	for n := range 70 {
		h.Runs = append(h.Runs, history.Header{Commit: fmt.Sprint(n), Subject: hostile, Depth: n + 1 + 3*min(n/10, 1)})
		h.Series[0].Points = append(h.Series[0].Points, history.Point{Run: int32(n), Value: float64(int(1) << (n / 10))})
	}
	return Page{Record: r, History: h, Thresholds: rule.DefaultThresholds(), Roofline: limits.Place(r)}
}

func TestHTMLInChromium(t *testing.T) {
	drive(t, "chromium", func(profile string) []string {
		args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--user-data-dir=" + profile}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
		return args
	})
}

func TestHTMLInFirefox(t *testing.T) {
	drive(t, "firefox-esr", func(profile string) []string { return []string{"--headless", "--no-remote", "--profile", profile} })
}

// In testdata/drive.html a script uses the report in a frame of a phone's width, and posts what it saw.
func drive(t *testing.T, browser string, flags func(profile string) []string) {
	if _, err := exec.LookPath(browser); err != nil || testing.Short() {
		t.Skipf("needs %s on the PATH", browser)
	}
	posted := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			http.ServeFile(w, r, "testdata/drive.html")
		case "/report":
			if err := HTML(w, fullPage(largeRecord(1000))); err != nil {
				t.Error(err)
			}
		case "/seen":
			body, _ := io.ReadAll(r.Body)
			posted <- body
		case "/favicon.ico":
		default:
			t.Errorf("the report loaded %s", r.URL)
		}
	}))
	defer server.Close()
	// Not t.TempDir, which fails if a helper process still writes there.
	profile, err := os.MkdirTemp("", browser)
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(profile)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	cmd := proc.Command(ctx, browser, append(flags(profile), server.URL)...)
	cmd.Env = append(cmd.Environ(), "HOME="+profile)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { cancel(); _ = cmd.Wait() }()
	var got map[string]any
	select {
	case <-ctx.Done():
		t.Fatal("the script did not finish")
	case body := <-posted:
		if json.Unmarshal(body, &got) != nil {
			t.Fatalf("%s", body)
		}
	}
	want := map[string]any{
		"title":                  "Verdict: failed",
		"sections":               "verdicts samples scaling roofline memory profiles flame-graphs history",
		"without a chart":        "verdicts profiles flame-graphs",
		"rows at first":          25.0,
		"rows after more":        225.0,
		"first row":              `=1+1,"</script><img src=x onerror=alert(1)>]]>%0A\u001b[2J\u202e\u000d` + "\n::error::@you",
		"largest change":         "BenchmarkSweep249/size=256-2",
		"rows of a filter":       4.0,
		"regressed rows":         4.0,
		"cards of a row":         3.0,
		"flame":                  "all 100, shop.Encode 75, runtime.memm 25, shop.F[=1+1, 25, shop.Sum 25, runtime.memm 10",
		"flames that grew":       4.0,
		"flame zoomed":           "all 100, shop.Encode 100, runtime.memm 33, shop.F[=1+1, 33",
		"flame of the base":      "all 100, shop.Encode 40, runtime.memm 20, shop.Sum 60, runtime.memm 20",
		"flame searched":         "2 Matches: 40 to 70 instructions/op (+75.0%)",
		"focus after more":       true,
		"package of a row":       "shop",
		"history":                "step +100.0% after 9, up to 10; not recorded: 3 commits in between; 6",
		"a touched point":        "9: 1s",
		"the next point":         "10: 2s; not recorded: 3 commits before it",
		"history's gaps":         "1 ┊ 3 commits not recorded",
		"links in view":          8.0,
		"inner scrollers":        0.0,
		"broken names":           0.0,
		"held to the package":    "12/2 0/0 12/1",
		"regressed findings":     1.0,
		"flame's tab stops":      1.0,
		"matches outside":        "Matches: 60 to 50 instructions/op (-16.7%). Outside the zoom: 1 of 1",
		"after Escape":           true,
		"after a reload":         "true true",
		"after Back":             "true true",
		"the view that was left": "change 425 3 MEMMOVE true",
		"history's points":       "70 in 1 band, from 0 =1+1",
		"sections of 256-2":      "verdicts samples scaling, 0",
		"sections of e=256":      "verdicts samples scaling, 0",
		"sections of 256-8":      "verdicts samples scaling, 0",
		"an open row fits":       true,
		"states":                 "regressed bench 1; regressed bench 1; regressed  1",
		"injected":               0.0,
		"bad coordinates":        false,
		"scrolls sideways":       false,
		"backgrounds":            "rgb(255, 255, 255) rgb(20, 23, 28)",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
