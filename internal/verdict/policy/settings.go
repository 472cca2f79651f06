package policy

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

// Settings stand in for the gate's flags, where those are not given.
type Settings struct {
	Packages                    []string
	TestArgs                    []string
	Demand                      rule.Demand
	Budget                      time.Duration
	Memory, Instructions, Tests bool
}

// Ignores reports whether a benchmark or a test is left out of the gate.
func (p *Policy) Ignores(pkg, name string) bool {
	return slices.ContainsFunc(p.ignored, func(s selector) bool { return s.picksBenchmark(pkg, name) })
}

func (p *parser) readSettings(top fields) {
	p.eachValue(top, "packages", func(at *yaml.Node, pattern string) {
		if strings.HasPrefix(pattern, "-") {
			p.fail(at, "%q is not a package", pattern)
		}
		p.Packages = append(p.Packages, pattern)
	})
	p.eachValue(top, "instruments", func(at *yaml.Node, name string) {
		if on := map[string]*bool{"time": new(bool), "memory": &p.Memory, "instructions": &p.Instructions, "tests": &p.Tests}[strings.ToLower(name)]; on != nil {
			*on = true
		} else {
			p.fail(at, "there is no instrument %q: choose from time, memory, instructions and tests", name)
		}
	})
	if text := p.optional(top, "budget"); text != "" {
		if p.Budget, _ = time.ParseDuration(strings.ReplaceAll(text, " ", "")); p.Budget <= 0 {
			p.fail(top.values["budget"], "budget must be a positive time with its unit, such as 30s or 2m")
		}
	}
	p.eachValue(top, "test-args", func(_ *yaml.Node, arg string) { p.TestArgs = append(p.TestArgs, arg) })
	if text := p.optional(top, "rule-out"); text != "" {
		var err error
		if p.Demand, err = rule.ParseDemand(text); err != nil {
			p.fail(top.values["rule-out"], "rule-out: %v", err)
		}
	}
	p.readPrograms(top)
	for _, entry := range p.list(top, "ignore") {
		f := fields{entry, map[string]*yaml.Node{"name": entry}} // a name alone
		if entry.Kind != yaml.ScalarNode {
			f = p.mapping(entry, "package", "name")
		}
		if len(f.values) == 0 {
			p.fail(entry, "an entry of ignore needs a name or a package")
		}
		p.ignored = append(p.ignored, p.selector(f))
	}
}

func (p *parser) eachValue(top fields, key string, add func(*yaml.Node, string)) {
	for _, entry := range p.list(top, key) {
		add(entry, p.optional(fields{entry, map[string]*yaml.Node{key: entry}}, key))
	}
}
