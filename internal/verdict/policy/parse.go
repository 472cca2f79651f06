package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

const (
	version      = "1"
	maxFileBytes = 1 << 20
	maxEntries   = 2000 // of one list; each row is matched against them all
)

// Load reads a policy file. Its errors start with the path and the line.
func Load(path string) (*Policy, error) { return LoadAs(path, path) }

// LoadAs is Load for a copy of a file, which messages call by its own name.
func LoadAs(path, name string) (*Policy, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return parse(name, data)
}

// parser keeps its first error, so that the code that reads a rule need not check each field.
type parser struct {
	*Policy
	err error
}

func parse(path string, data []byte) (*Policy, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	if !utf8.Valid(data) {
		data, _, _ = transform.Bytes(unicode.BOMOverride(charmap.Windows1252.NewDecoder()), data) // it replaces what it cannot decode
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s:1: this is not text; if it is, save it as UTF-8", path)
	}
	// Text that is copied from a web page has no-break spaces.
	data = bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" "))
	var doc, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&doc)
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s:1: the file is empty; start it with version: %s", path, version)
	}
	if err != nil {
		return nil, syntaxError(path, data, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, fmt.Errorf("%s: what follows a second --- line would be ignored; keep one document", path)
	}

	p := &parser{Policy: &Policy{Path: path}}
	root := doc.Content[0]
	// A later version may have keys that are unknown here, so its number is the better complaint.
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if value := root.Content[i+1]; root.Content[i].Value == "version" && value.Value != version {
			p.fail(value, "version %q is not one that this tensorbench reads: use %s, or upgrade", value.Value, version)
		}
	}
	top := p.mapping(root, "version", "thresholds", "limits", "renames", "removals", "waivers", "coverage", "packages", "ignore", "budget", "instruments", "rule-out", "test-args", "programs")
	p.required(top, "version")
	p.readSettings(top)
	p.each(top, "thresholds", p.addThreshold, "package", "name", "unit", "threshold", "better")
	p.each(top, "limits", p.addLimit, "package", "name", "unit", "max", "leaks")
	p.each(top, "renames", p.addRename, "package", "from", "to")
	p.each(top, "removals", p.addRemoval, "package", "name", "unit")
	p.each(top, "waivers", p.addWaiver, "package", "name", "unit", "reason", "expires", "ceiling")
	p.each(top, "coverage", p.addCoverage, "package")
	if p.err != nil {
		return nil, p.err
	}
	return p.Policy, nil
}

var usualMistake = regexp.MustCompile("(?m)^(?: *\t|```)")

// syntaxError names the mistakes of which YAML says only that a character cannot start a token.
func syntaxError(path string, data []byte, err error) error {
	at := usualMistake.FindIndex(data)
	if at == nil || !strings.Contains(err.Error(), "cannot start any token") && !strings.Contains(err.Error(), "tab") {
		return fmt.Errorf("%s: %w", path, err)
	}
	cure := "indent with spaces, not tabs"
	if data[at[0]] == '`' {
		cure = "take out the ``` lines of Markdown"
	}
	return fmt.Errorf("%s:%d: %s", path, 1+bytes.Count(data[:at[0]], []byte("\n")), cure)
}

func (p *parser) fail(at *yaml.Node, format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("%s:%d: %s", p.Path, at.Line, fmt.Sprintf(format, args...))
	}
}

// fields is a YAML mapping whose keys have been checked.
type fields struct {
	node   *yaml.Node
	values map[string]*yaml.Node
}

func (p *parser) mapping(node *yaml.Node, known ...string) fields {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	f := fields{node, map[string]*yaml.Node{}}
	if node.Kind != yaml.MappingNode {
		p.fail(node, "expected key: value lines, with the keys %s", strings.Join(known, ", "))
		return f
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if p.err != nil {
			break // an alias can repeat a long mapping many times
		}
		switch key := pair[0]; {
		case !slices.Contains(known, key.Value):
			p.fail(key, "unknown key %q; the keys here are %s", key.Value, strings.Join(known, ", "))
		case f.values[key.Value] != nil:
			p.fail(key, "the key %q is given twice", key.Value)
		}
		f.values[pair[0].Value] = pair[1]
	}
	return f
}

func (p *parser) list(top fields, key string) []*yaml.Node {
	switch list := top.values[key]; {
	case list == nil || list.Tag == "!!null":
	case list.Kind != yaml.SequenceNode:
		p.fail(list, "%s must be a list, with a - before each entry", key)
	case len(list.Content) > maxEntries:
		p.fail(list.Content[maxEntries], "%s has more than the limit of %d entries; one name with * can stand for many", key, maxEntries)
	default:
		return list.Content
	}
	return nil
}

func (p *parser) each(top fields, key string, add func(fields), known ...string) {
	for _, entry := range p.list(top, key) {
		add(p.mapping(entry, known...))
	}
}

func (p *parser) optional(f fields, key string) string {
	node := f.values[key]
	if node == nil {
		return ""
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	value := strings.TrimSpace(node.Value)
	if node.Kind != yaml.ScalarNode || value == "" {
		p.fail(node, "%s must be a single value", key)
	}
	return value
}

func (p *parser) required(f fields, key string) string {
	if f.values[key] == nil {
		p.fail(f.node, "the key %q is missing", key)
	}
	return p.optional(f, key)
}

func (p *parser) benchmarkName(f fields, key string) string {
	name := p.optional(f, key)
	if name != "" && !strings.HasPrefix(name, "Benchmark") && !isTest(name) && name[0] != '*' {
		p.fail(f.values[key], "%q would match nothing: a name starts with Benchmark or *, or with Test or Example", name)
	}
	return name
}

func (p *parser) selector(f fields) selector {
	unit := rule.Normalise(p.optional(f, "unit"))
	return selector{p.optional(f, "package"), p.benchmarkName(f, "name"), unit, f.node.Line}
}

func (p *parser) addThreshold(f fields) {
	share, err := rule.ParsePercent(p.required(f, "threshold"))
	if err != nil && p.err == nil {
		p.fail(f.values["threshold"], "threshold: %v", err)
	}
	t := threshold{p.selector(f), share, strings.ToLower(p.optional(f, "better"))}
	switch {
	case t.better == "":
	case t.better != "higher" && t.better != "lower":
		p.fail(f.values["better"], "better is higher or lower")
	case t.unit == "" || strings.Contains(t.unit, "*"):
		p.fail(f.values["better"], "better needs a unit, without *")
	}
	p.thresholds = append(p.thresholds, t)
}

func (p *parser) addLimit(f fields) {
	s := p.selector(f)
	if f.values["leaks"] != nil {
		if p.optional(f, "leaks") != "none" || f.values["unit"] != nil || f.values["max"] != nil {
			p.fail(f.node, "write leaks: none, without unit and max")
		}
		for _, s.unit = range rule.LeakUnits() {
			p.limits = append(p.limits, limit{s, 0})
		}
		return
	}
	units := append([]string{"B/op", "allocs/op", rule.Size, rule.InitBytes, rule.ProcessPeak}, rule.MemoryPassUnits()...)
	if p.required(f, "unit") != "" && !slices.Contains(units, s.unit) {
		p.fail(f.values["unit"], "a limit's unit is one of %s; time depends on the machine, so it has thresholds only", strings.Join(units, ", "))
	}
	most, ok := ParseQuantity(p.required(f, "max"))
	if !ok && p.err == nil {
		p.fail(f.values["max"], "max must be a number of 0 or more, such as 2, 1.5KiB or 32MiB")
	}
	p.limits = append(p.limits, limit{s, most})
}

// ParseQuantity reads a number of 0 or more, which may have a unit such as MiB, MB or M, in any case.
func ParseQuantity(text string) (float64, bool) {
	number := strings.TrimRight(text, "kKmMgGtTiIbB")
	factor, known := map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	}[strings.ToLower(text[len(number):])]
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	return value * factor, known && err == nil && value >= 0 && !math.IsInf(value, 1)
}

func (p *parser) addRename(f fields) {
	p.required(f, "from")
	p.required(f, "to")
	r := rename{p.optional(f, "package"), p.benchmarkName(f, "from"), p.benchmarkName(f, "to")}
	if strings.Contains(r.from+r.to, "*") {
		p.fail(f.node, "a rename takes whole names, without *")
	}
	p.renames = append(p.renames, r)
}

func (p *parser) addRemoval(f fields) {
	p.required(f, "name")
	p.removals = append(p.removals, p.selector(f))
}

func (p *parser) addCoverage(f fields) {
	p.coverage = append(p.coverage, selector{pkg: p.required(f, "package"), line: f.node.Line})
}

func (p *parser) addWaiver(f fields) {
	p.required(f, "name")
	expires, err := time.Parse(time.DateOnly, p.required(f, "expires"))
	if err != nil && p.err == nil {
		p.fail(f.values["expires"], "expires must be a date such as 2027-01-31")
	}
	w := waiver{selector: p.selector(f), reason: p.required(f, "reason"), expires: expires}
	if text := p.optional(f, "ceiling"); text != "" {
		share, err := rule.ParsePercent(text)
		if w.ceiling = &share; err != nil {
			p.fail(f.values["ceiling"], "ceiling: %v", err)
		}
	}
	p.waivers = append(p.waivers, w)
}
