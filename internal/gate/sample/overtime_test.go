package sample

import (
	"strings"
	"testing"
	"time"

	"github.com/tensorbench/tensorbench/internal/verdict/rule"
)

func withOvertime(overtime time.Duration, ceiling float64) func(*Sampler) {
	return func(s *Sampler) {
		s.Overtime = overtime
		s.Rule = constantRule(rule.Rule{Gated: true, Threshold: rule.DefaultThreshold, RuleOut: max(rule.DefaultRuleOut, ceiling), Ceiling: ceiling})
	}
}

func (m *machine) proves(name string) bool {
	r := m.evidence[name].Readings[0]
	return r.Estimate.N > 0 && !r.Unbounded && r.Rule.Proves(r.Estimate)
}

func TestOvertimeIsOnlyForRowsWithoutProof(t *testing.T) {
	fakes := append(suite(10, "BenchmarkNoisy%d", 0.06), fake{name: "BenchmarkSlow", op: 8 * time.Second, noise: 0.01})
	if m := measureWith(t, 1, 10*time.Second, withOvertime(0, 0), fakes...); m.proves("BenchmarkSlow") {
		t.Error("a budget that was given is no limit")
	}
	m := measureWith(t, 1, 10*time.Second, withOvertime(10*time.Minute, 0), fakes...)
	for _, f := range fakes {
		if !m.proves(f.name) {
			t.Errorf("%s has no proof: %+v", f.name, m.evidence[f.name].Readings)
		}
	}
	if m.now > 2*time.Minute {
		t.Errorf("it went on for %v", m.now)
	}
}

func TestOvertimeEnds(t *testing.T) {
	wild := fake{name: "BenchmarkWild", op: 10 * time.Second, noise: 1}
	m := measureWith(t, 2, 5*time.Second, withOvertime(2*time.Minute, 0), wild)
	if note := m.evidence[wild.name].Readings[0].Note; m.now > 2*time.Minute+time.Second || !strings.Contains(note, "--max-time") {
		t.Errorf("after %v: %+v", m.now, m.evidence[wild.name].Readings[0].Evidence)
	}
	m = measureWith(t, 2, 10*time.Second, withOvertime(10*time.Minute, 0), wild, fake{name: "BenchmarkSlower", ratio: 2, noise: 0.01})
	if m.want(t, "BenchmarkSlower", rule.Regressed); m.now > 20*time.Second {
		t.Errorf("it went on for %v after a regression", m.now)
	}
}

func TestAnAcceptedRowRulesOutItsCeiling(t *testing.T) {
	for seed := range uint64(20) {
		m := measureWith(t, seed, time.Minute, withOvertime(10*time.Minute, 0.6), fake{name: "BenchmarkWorthIt", ratio: 1.5, noise: 0.04})
		if r := m.evidence["BenchmarkWorthIt"].Readings[0]; r.Verdict != rule.Regressed || r.Rule.Excuses(r.Estimate) && !m.proves("BenchmarkWorthIt") {
			t.Errorf("seed %d: %+v", seed, r.Evidence)
		}
	}
}
