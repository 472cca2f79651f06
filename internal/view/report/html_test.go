package report

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/analysis/history"
	"github.com/tensorbench/tensorbench/internal/analysis/roofline"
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
	limits := &roofline.Limits{Cores: 2, FLOPs: rate, Levels: []roofline.Level{{Name: "memory", Bandwidth: rate}}}
	h := &history.History{Series: []*history.Series{{Key: record.Key{Name: hostile, Unit: "sec/op"}}}}
	for n := range 20 {
		h.Runs = append(h.Runs, history.Header{Commit: fmt.Sprint(n), Subject: hostile})
		h.Series[0].Points = append(h.Series[0].Points, history.Point{Run: int32(n), Value: float64(1 + n/10)})
	}
	return Page{r, h, rule.DefaultThresholds(), limits.Place(r)}
}

// In testdata/drive.html a script uses the report in a frame of a phone's width, and prints what it saw.
func TestHTMLInChromium(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil || testing.Short() {
		t.Skip("needs chromium on the PATH")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			http.ServeFile(w, r, "testdata/drive.html")
		case "/report":
			if err := HTML(w, fullPage(largeRecord(1000))); err != nil {
				t.Error(err)
			}
		case "/favicon.ico":
		default:
			t.Errorf("the report loaded %s", r.URL)
		}
	}))
	defer server.Close()
	// Not t.TempDir, which fails if a helper process still writes there.
	profile, err := os.MkdirTemp("", "chromium")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(profile)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + profile, "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, chromium, args...).Output()
	printed := regexp.MustCompile(`(?s)<output>(.*)</output>`).FindSubmatch(out)
	var got map[string]any
	if err != nil || printed == nil || json.Unmarshal([]byte(html.UnescapeString(string(printed[1]))), &got) != nil {
		t.Fatalf("%v\n%.3000s", err, out)
	}
	want := map[string]any{
		"title":             "Verdict: failed",
		"sections":          "verdicts samples scaling roofline memory profiles flame-graphs history",
		"without a chart":   "verdicts profiles flame-graphs",
		"rows at first":     25.0,
		"rows after more":   225.0,
		"first row":         `=1+1,"</script><img src=x onerror=alert(1)>]]>%0A\u001b[2J\u202e\u000d` + "\n::error::@you",
		"largest change":    "BenchmarkSweep249/size=256-2",
		"rows of a filter":  4.0,
		"regressed rows":    4.0,
		"cards of a row":    3.0,
		"flame":             "all 100, shop.Encode 75, runtime.memm 25, shop.F[=1+1, 25, shop.Sum 25, runtime.memm 10",
		"flames that grew":  4.0,
		"flame zoomed":      "all 100, shop.Encode 100, runtime.memm 33, shop.F[=1+1, 33",
		"flame of the base": "all 100, shop.Encode 40, runtime.memm 20, shop.Sum 60, runtime.memm 20",
		"flame searched":    "2 Matches: 40 to 70 instructions/op (+75.0%)",
		"injected":          0.0,
		"bad coordinates":   false,
		"scrolls sideways":  false,
		"backgrounds":       "rgb(255, 255, 255) rgb(20, 23, 28)",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
