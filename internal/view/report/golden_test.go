package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/internal/gate/audit"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func checkGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-want +got); go test -update accepts it:\n%s", path, diff)
	}
}

// TestViewsOfAVerdict renders each verdict in testdata/verdicts in each view.
func TestViewsOfAVerdict(t *testing.T) {
	paths, _ := filepath.Glob("testdata/verdicts/*.json")
	if len(paths) == 0 {
		t.Fatal("there are no verdicts")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		records, err := record.Read(path, bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		for suffix, view := range map[string]func(io.Writer, *record.Record) error{
			".txt":         func(w io.Writer, r *record.Record) error { return Comparison(w, r, Text, false) },
			".table.txt":   func(w io.Writer, r *record.Record) error { return Comparison(w, r, Text, true) },
			".md":          func(w io.Writer, r *record.Record) error { return Comparison(w, r, Markdown, false) },
			".csv":         CSV,
			".xml":         JUnit,
			".comment.md":  Comment,
			".annotations": Annotations,
			".header.html": htmlHeader,
			".summary.md":  Summary,
			".quality":     CodeQuality,
			".watch.txt":   func(w io.Writer, r *record.Record) error { return Turn(w, "since the start", r, Text) },
		} {
			checkGolden(t, strings.TrimSuffix(path, ".json")+suffix, render(t, view, records[0]))
		}
	}
}

// htmlHeader writes the part of the page that needs no script.
func htmlHeader(w io.Writer, r *record.Record) error {
	var page bytes.Buffer
	if err := HTML(&page, Page{Record: r}); err != nil {
		return err
	}
	_, err := w.Write(regexp.MustCompile(`(?s)<header>.*</header>\n`).Find(page.Bytes()))
	return err
}

// The sample of format version 1 must never be edited. Each of its fields must still be written.
func TestAnAuditsJSONKeepsItsFields(t *testing.T) {
	frozen, err := os.ReadFile("testdata/audit-v1.json")
	var r audit.Report
	var out bytes.Buffer
	if err := errors.Join(err, json.Unmarshal(frozen, &r), Audit(&out, &r, JSON)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(frozen), out.String()); diff != "" {
		t.Error(diff)
	}
}
