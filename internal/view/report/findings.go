package report

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/tensorbench/tensorbench/internal/verdict/policy"
	"github.com/tensorbench/tensorbench/internal/verdict/record"
	"github.com/tensorbench/tensorbench/internal/verdict/rule"
	"github.com/tensorbench/tensorbench/results"
)

// mostUnder is the benchmarks that a finding lists. The table has them all.
const mostUnder = 12

// finding is one cause, and the rows that have moved or failed for it.
type finding struct {
	item
	lead results.Row // the one whose note it shows
	rows []results.Row
	// Place is the line to mark, if any is known.
	record.Place
}

// allFindings lists what needs the reader's attention, worst first.
func allFindings(r *record.Record) []finding {
	withoutProof, others := unproven(r)
	about := func(verdict results.Verdict, items []item) (list []finding) {
		for _, it := range items {
			list = append(list, finding{item: it, lead: results.Row{Verdict: verdict}})
		}
		return list
	}
	return slices.Concat(causes(r, failing(r.Benchmarks)), about(results.Inconclusive, withoutProof), about("", lackOfImprovement(r)), improvements(r),
		about("", complexityChanges(r.Scaling)), about(results.Inconclusive, unsettled(others)), about(results.Regressed, trailer(r)))
}

func itemsOf(list []finding) (items []item) {
	for _, f := range list {
		items = append(items, f.item)
	}
	return items
}

func findings(r *record.Record) []item { return itemsOf(allFindings(r)) }

// improvements gives one finding for each cause of them. Without the gate's details, the table says all there is.
func improvements(r *record.Record) []finding {
	if !isOfGate(r) {
		return nil
	}
	return causes(r, keep(r.Benchmarks, func(row results.Row) bool { return row.Gated && row.Verdict == results.Improved }))
}

type detailsByKey map[record.Key]record.Detail

func (d detailsByKey) of(row results.Row) record.Detail { return d[record.KeyOf(row)] }

func benchmarkOf(row results.Row) string { return strings.TrimSpace(row.Package + " " + row.Name) }

// causes gives one finding for each failure, and one for each cause of rows that have moved. Those that count come first.
func causes(r *record.Record, rows []results.Row) (list []finding) {
	details := detailsByKey{}
	for _, d := range r.Details {
		details[d.Key] = d
	}
	slices.SortStableFunc(rows, func(a, b results.Row) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(severity(b), severity(a)))
	})
	leads := details.leads(rows)
	for _, same := range groupBy(rows, func(row results.Row) string {
		lead, explained := leads[benchmarkOf(row)]
		switch d := details.of(row); {
		case !record.HasMoved(row), d.Reasons == nil && d.Remark != "" && row.Excuse == "":
		case explained:
			reason := details.of(lead).Reasons[0]
			if reason.File == "" {
				return standing(row) + reason.Text
			}
			return standing(row) + reason.String()
		case !strings.HasPrefix(row.Name, "Benchmark"):
			return standing(row) + benchmarkOf(row) // a test, whose note names the edit
		case d.Accept != "" || row.Excuse != "" || row.Verdict == results.Improved:
			return fmt.Sprint(standing(row), d.Executes) // the gate had no time for their profiles
		}
		return fmt.Sprintf("%q", record.KeyOf(row))
	}) {
		lead := same[0]
		if explained, ok := leads[benchmarkOf(lead)]; ok && slices.ContainsFunc(same, func(row results.Row) bool { return record.KeyOf(row) == record.KeyOf(explained) }) {
			lead = explained
		}
		list = append(list, details.describe(lead, same, r.Benchmarks))
	}
	return list
}

// severity counts a change from zero as a doubling.
func severity(row results.Row) float64 {
	if row.Change == nil {
		return 1
	}
	return math.Abs(*row.Change)
}

// leads returns the row that explains each benchmark. A new allocation explains its time, and seldom the reverse.
func (d detailsByKey) leads(rows []results.Row) map[string]results.Row {
	leads := map[string]results.Row{}
	rank := func(row results.Row) int {
		return slices.Index([]string{record.Growth, record.Edit}, d.of(row).Reasons[0].Kind)
	}
	for _, row := range rows {
		if !record.HasMoved(row) || len(d.of(row).Reasons) == 0 {
			continue
		}
		if lead, known := leads[benchmarkOf(row)]; !known || rank(lead) >= 0 && (rank(row) < 0 || rank(row) > rank(lead)) {
			leads[benchmarkOf(row)] = row
		}
	}
	return leads
}

func (d detailsByKey) describe(lead results.Row, same, all []results.Row) finding {
	f, detail := finding{item{findingTitle(lead) + beside(lead, all), lead.Note}, lead, same, record.Place{}}, d.of(lead)
	if i := slices.IndexFunc(detail.Causes, func(c record.Cause) bool { return c.Own }); i >= 0 {
		f.Place = detail.Causes[i].Place
	} else if len(detail.Executes) > 0 {
		f.Place = detail.Executes[0].Place
	} else if detail.Declared != nil {
		f.Place = *detail.Declared
	}
	effect := d.effectOf(append([]results.Row{lead}, same...))
	switch {
	case len(detail.Reasons) > 0:
		reason := detail.Reasons[0]
		if reason.File != "" {
			f.Place = reason.Place
		}
		f.title, f.detail = standing(lead)+": "+reason.Placed(), strings.TrimPrefix(lead.Note, reason.Placed()+"\n")
	case len(groupBy(same, benchmarkOf)) > 1 && len(detail.Executes) > 0:
		f.title = fmt.Sprintf("%s: %s, which execute the edited %s", standing(lead), plural(len(same), "row"), namesOf(detail.Executes))
	case len(groupBy(same, benchmarkOf)) > 1:
		f.title = fmt.Sprintf("%s: %s without a profile", standing(lead), plural(len(same), "row"))
	case len(same) > 1:
		f.title = fmt.Sprintf("%s: %s of %s", standing(lead), plural(len(same), "row"), lead.Name)
	default:
		f.detail = strings.TrimSpace(effect + "\n" + f.detail)
		return f
	}
	var lines []string
	benchmarks := groupBy(same, benchmarkOf)
	for _, rows := range benchmarks[:min(len(benchmarks), mostUnder)] {
		var figures, remarks []string
		for _, row := range rows {
			if figures = append(figures, movement(row)); len(rows) == 1 {
				figures[0] += beside(row, all)
			}
			if remark := d.of(row).Remark; remark != "" && remark != detail.Remark && !slices.Contains(remarks, "  "+remark) {
				remarks = append(remarks, "  "+remark)
			}
		}
		lines = append(append(lines, benchmarkOf(rows[0])+" "+strings.Join(figures, "; ")), remarks...)
	}
	if more := len(benchmarks) - mostUnder; more > 0 {
		lines = append(lines, "and "+plural(more, "more benchmark"))
	}
	if effect != "" {
		lines = slices.Insert(lines, 0, effect)
	}
	f.detail = strings.Join(append(lines, f.detail), "\n")
	return f
}

func namesOf(functions []record.Function) string {
	const most = 3
	var names []string
	for _, f := range functions[:min(len(functions), most)] {
		names = append(names, path.Base(f.Function))
	}
	if more := len(functions) - most; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// failing returns the rows that fail the gate, or would without an excuse.
func failing(rows []results.Row) (list []results.Row) {
	for _, verdict := range failingVerdicts() {
		var previous results.Row
		for _, row := range rows {
			if row.Verdict != verdict || !row.Gated && verdict == results.Removed {
				continue
			}
			// A removed benchmark has the same note in each unit.
			if verdict == results.Regressed || row.Package != previous.Package || row.Name != previous.Name || row.Note != previous.Note {
				list = append(list, row)
			}
			previous = row
		}
	}
	return list
}

// standing is the verdict, and why it does not count.
func standing(row results.Row) string {
	if row.Gated {
		return string(row.Verdict)
	}
	return cmp.Or(string(row.Excuse), "not gated") + ", " + string(row.Verdict)
}

func findingTitle(row results.Row) string {
	title := strings.TrimSpace(standing(row) + ": " + benchmarkOf(row))
	if !record.HasMoved(row) {
		return title
	}
	return title + " " + movement(row)
}

func movement(row results.Row) string {
	text := fmt.Sprintf("%s %s -> %s", row.Unit, optionalQuantity(row.Base, row.Unit), optionalQuantity(row.Head, row.Unit))
	if row.Change != nil && !record.Skipped(row) {
		text += " (" + signedPercent(*row.Change) + ")"
	}
	return text
}

// beside adds the count to a regression of time, and the time to one of a count, since neither tells the other.
func beside(row results.Row, rows []results.Row) string {
	unit := map[string]string{rule.Time: rule.Instructions, rule.Instructions: rule.Time}[row.Unit]
	i := slices.IndexFunc(rows, func(other results.Row) bool {
		return other.Unit == unit && other.Name == row.Name && other.Package == row.Package && other.Change != nil && !record.Skipped(other)
	})
	if i < 0 || row.Verdict != results.Regressed {
		return ""
	}
	return fmt.Sprintf("; %s %s, %s", unit, signedPercent(*rows[i].Change), rows[i].Verdict)
}

// unsettled gives one finding for each reason that rows are inconclusive.
func unsettled(rows []results.Row) []item {
	var noted []results.Row
	for _, row := range rows {
		if row.Gated && row.Verdict == results.Inconclusive && row.Note != "" {
			noted = append(noted, row)
		}
	}
	var items []item
	for _, same := range groupBy(noted, func(r results.Row) string { return r.Note }) {
		subject := plural(len(same), "row")
		if len(same) == 1 {
			subject = same[0].Name
			if same[0].Unit != rule.Time {
				subject += " " + same[0].Unit
			}
		}
		first, rest, _ := strings.Cut(same[0].Note, "\n")
		items = append(items, item{fmt.Sprintf("inconclusive: %s: %s", subject, first), rest})
	}
	return items
}

// trailer gives the one line that would accept all regressions.
func trailer(r *record.Record) []item {
	var values []string
	for _, d := range r.Details {
		if d.Accept != "" {
			values = append(values, d.Accept)
		}
	}
	if len(values) == 0 {
		return nil
	}
	return []item{{"To accept that, end a commit's message with:", fmt.Sprintf("%s: %s %s", policy.Trailer, policy.JoinAcceptances(values), policy.Placeholder)}}
}
