package report

import (
	"cmp"
	"encoding/xml"
	"io"

	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/view/table"
	"github.com/tensorbench/tensorbench/results"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a test case for each gated row. A regression is a failure, a
// failed or removed row is an error, and an inconclusive one is skipped, unless it keeps the gate from passing.
// A row that the change cannot affect passes, and its output says why.
func JUnit(w io.Writer, r *record.Record) error {
	all := struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}{junitCounts: junitCounts{Name: "tensorbench"}}
	unproven := map[record.Key]bool{}
	for _, row := range r.Unproven() {
		unproven[record.KeyOf(row)] = true
	}
	for _, rows := range groupBy(r.Benchmarks, func(row results.Row) string { return row.Package }) {
		suite := junitSuite{junitCounts: junitCounts{Name: table.Plain(cmp.Or(rows[0].Package, "benchmarks"))}}
		for _, row := range rows {
			if row.Gated {
				c := newJUnitCase(suite.Name, row)
				if unproven[record.KeyOf(row)] {
					c.Failure, c.Skipped = c.Skipped, nil
				}
				suite.Cases = append(suite.Cases, c)
				suite.count(c)
				all.count(c)
			}
		}
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}

func newJUnitCase(class string, row results.Row) junitCase {
	c := junitCase{Class: class, Name: table.Plain(shortName(row.Name) + " " + row.Unit), Output: skipReason(row)}
	problem := &junitProblem{table.Plain(findingTitle(row)), plainLines(row.Note)}
	switch row.Verdict {
	case results.Regressed:
		c.Failure = problem
	case results.Failed, results.Removed:
		c.Error = problem
	case results.Inconclusive:
		c.Skipped = problem
	}
	return c
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}
