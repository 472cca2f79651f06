package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tensorbench/tensorbench/results"
)

func inRepository(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func readYAML(t *testing.T, name string, into any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(readFile(t, inRepository(t, name))), into); err != nil {
		t.Fatal(err)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// withCommandOnPath gives cmd the folder and environment of p's own commands, and a tensorbench to call.
func (p *project) withCommandOnPath(cmd *exec.Cmd, env ...string) *exec.Cmd {
	p.t.Helper()
	own, bin := p.command(), p.t.TempDir()
	if err := os.Symlink(own.Path, filepath.Join(bin, "tensorbench")); err != nil {
		p.t.Fatal(err)
	}
	cmd.Dir, cmd.Env = own.Dir, slices.Concat(own.Env, []string{"PATH=" + bin + ":" + os.Getenv("PATH")}, env)
	return cmd
}

func (p *project) shell(script string, env ...string) outcome {
	p.t.Helper()
	return p.execute(p.withCommandOnPath(exec.Command("bash", "-eo", "pipefail", "-c", script), env...))
}

// checkOutAsCI moves p to a new clone that has one commit of ref and no branch.
func (p *project) checkOutAsCI(origin, ref string) {
	p.t.Helper()
	p.root = p.t.TempDir()
	p.dir = p.root
	p.git("init", "--quiet")
	p.git("remote", "add", "origin", "file://"+origin)
	p.git("fetch", "--quiet", "--depth=1", "origin", ref)
	p.git("checkout", "--quiet", "FETCH_HEAD")
}

// actionStep runs a step of action.yml as a runner would. values are what its expressions come to.
func (p *project) actionStep(name string, values map[string]string, env ...string) (o outcome, outputs map[string]string, summary string) {
	p.t.Helper()
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Name, Run string
				Env       map[string]string
			}
		}
	}
	readYAML(p.t, "action.yml", &action)
	temp := p.t.TempDir()
	env = append(env, "RUNNER_TEMP="+temp, "GITHUB_ACTION_PATH="+inRepository(p.t, "."), "GITHUB_OUTPUT="+temp+"/output", "GITHUB_STEP_SUMMARY="+temp+"/summary")
	for _, step := range action.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			p.t.Errorf("step %s pastes a value into its script", step.Name)
		}
		if step.Name != name {
			continue
		}
		for variable, expression := range step.Env {
			value, given := values[variable]
			if input, ok := strings.CutPrefix(strings.Trim(expression, "${} "), "inputs."); ok && !given {
				value = action.Inputs[input].Default
			}
			env = append(env, variable+"="+value)
		}
		o = p.shell(`touch "$GITHUB_OUTPUT" "$GITHUB_STEP_SUMMARY"; `+step.Run, env...)
	}
	outputs = map[string]string{}
	for line := range strings.Lines(readFile(p.t, temp, "output")) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		outputs[key] = value
	}
	return o, outputs, readFile(p.t, temp, "summary")
}

func TestGitHubActionOnAPullRequest(t *testing.T) {
	t.Parallel()
	p, _ := shardedProject(t)
	p.git("branch", "feature")
	p.git("reset", "--quiet", "--hard", "HEAD~1")
	p.commit() // main has moved on
	base := p.git("rev-parse", "HEAD")
	p.git("checkout", "--quiet", "--detach")
	p.git("merge", "--quiet", "--no-ff", "--no-edit", "feature")
	p.git("update-ref", "refs/pull/7/merge", "HEAD")
	p.checkOutAsCI(p.root, "refs/pull/7/merge")

	event := []string{"GITHUB_EVENT_NAME=pull_request", "GITHUB_BASE_REF=main"}
	o, outputs, summary := p.actionStep("Gate", map[string]string{"FLAGS": "--budget 30s\n--bench B$|$(false)"}, event...)
	o.want(1, "::stop-commands::", "::error file=shop_test.go,line=8,title=BenchmarkB/sub-2 regressed::")
	wantIn(t, outputs["verdict"], "regressed")
	wantIn(t, summary, "### Verdict: regressed")
	for name, text := range map[string]string{"verdict.json": base, "junit.xml": `failures="1"`, "report.html": "BenchmarkB/sub", "comment.md": "<!-- tensorbench -->"} {
		wantIn(t, readFile(t, outputs["folder"], name), text)
	}

	o, _, summary = p.actionStep("Gate", map[string]string{"MERGE": filepath.Dir(outputs["folder"])}, event...)
	o.want(1)
	wantIn(t, summary, "### Verdict: regressed")
	o, _, _ = p.actionStep("Gate", map[string]string{"MERGE": t.TempDir()}, event...)
	o.want(2, "::error::tensorbench gave no verdict")
	o, _, _ = p.actionStep("Gate", nil, "GITHUB_EVENT_NAME=pull_request_target")
	o.want(2, "would give that code your secrets")
}

func TestGitHubActionFindsTheBaseOfAPush(t *testing.T) {
	long(t)
	t.Parallel()
	p, _ := shardedProject(t)
	origin, first, second := p.root, p.git("rev-parse", "HEAD~1"), p.git("rev-parse", "HEAD")
	p.git("tag", "v1", first)
	p.git("checkout", "--quiet", "-b", "topic")
	p.commit()
	for _, c := range []struct{ variable, value, want string }{
		{"BEFORE", first, first}, {"BEFORE", strings.Repeat("0", 40), second}, {"BASE", "v1", first},
	} {
		p.checkOutAsCI(origin, "topic")
		// This shard has no benchmark, so nothing is built.
		o, outputs, _ := p.actionStep("Gate", map[string]string{c.variable: c.value, "DEFAULT_BRANCH": "main", "SHARD": "9/9"}, "GITHUB_EVENT_NAME=push")
		o.want(0)
		wantIn(t, readFile(t, outputs["folder"], "verdict.json"), `"base": "`+c.want)
	}
}

// printArguments stands in for tensorbench, in tests of what a script does before it measures.
const printArguments = `BASH_FUNC_tensorbench%%=() { if [ "$1" = gate ]; then echo "base $(git rev-parse "$3")" >&2; echo '{"benchmarks": []}'; fi
}`

func wantPrinted(t *testing.T, o outcome, parts ...string) {
	t.Helper()
	wantIn(t, o.stdout+o.stderr, parts...)
}

// staleWorkspace is a full clone whose origin/main is older than the main, at fresh, that its HEAD left.
func staleWorkspace(t *testing.T) (p *project, stale, fresh string) {
	t.Helper()
	p = newProject(t, nil)
	stale = p.git("rev-parse", "HEAD")
	p.commit()
	fresh = p.git("rev-parse", "HEAD")
	p.git("checkout", "--quiet", "-b", "topic")
	p.commit()
	p.commit()
	p.checkOutAsCI(p.root, "topic")
	p.git("fetch", "--quiet", "--unshallow", "origin")
	p.git("update-ref", "refs/remotes/origin/main", stale)
	return p, stale, fresh
}

var pullRequest = []string{"GITHUB_EVENT_NAME=pull_request", "GITHUB_BASE_REF=main", printArguments}

func TestGitHubActionRefreshesTheBaseInAReusedWorkspace(t *testing.T) {
	t.Parallel()
	p, stale, fresh := staleWorkspace(t)
	for base, want := range map[string]string{"": fresh, "origin/main": fresh, "main": fresh, "origin/main~1": stale, "HEAD~2": fresh, stale[:10]: stale} {
		p.git("update-ref", "refs/remotes/origin/main", stale)
		o, _, _ := p.actionStep("Gate", map[string]string{"BASE": base}, pullRequest...)
		wantPrinted(t, o.want(0), "base "+want)
	}

	// As in a private repository without credentials.
	p.git("remote", "set-url", "origin", filepath.Join(t.TempDir(), "gone"))
	p.git("update-ref", "refs/remotes/origin/main", stale)
	o, _, _ := p.actionStep("Gate", map[string]string{"TARGET": fresh}, pullRequest...)
	o.want(2, "The base could not be fetched")
	p.git("update-ref", "refs/remotes/origin/main", fresh)
	o, _, _ = p.actionStep("Gate", map[string]string{"TARGET": fresh}, pullRequest...)
	wantPrinted(t, o.want(0), "base "+fresh)
}

func TestRecipesDeepenShallowSubmodules(t *testing.T) {
	t.Parallel()
	library, p := newProject(t, nil), newProject(t, nil)
	pinned := library.git("rev-parse", "HEAD")
	p.git("submodule", "--quiet", "add", "file://"+library.root, "third party/lib")
	p.commit()
	library.commit()
	p.git("checkout", "--quiet", "-b", "topic")
	p.git("submodule", "--quiet", "update", "--remote")
	p.commit()
	origin := p.root
	const allowFiles = "GIT_ALLOW_PROTOCOL=file"
	for _, run := range []func(){
		func() {
			o, _, _ := p.actionStep("Gate", nil, append([]string{allowFiles}, pullRequest...)...)
			o.want(0)
		},
		func() { p.gitLabGate(allowFiles).want(0) },
	} {
		p.checkOutAsCI(origin, "topic")
		p.git("submodule", "--quiet", "update", "--init", "--depth=1")
		check := "git -C 'third party/lib' cat-file -e " + pinned
		p.shell(check).want(1)
		run()
		p.shell(check).want(0)
	}
}

func TestRecipesGiveTheCureForDubiousOwnership(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	foreign := []string{"GIT_TEST_ASSUME_DIFFERENT_OWNER=1", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	o, _, _ := p.actionStep("Gate", nil, slices.Concat(foreign, pullRequest)...)
	o.want(2, "Add a step before this one: git config --global --add safe.directory")
	if strings.Contains(o.stdout, "fetch-depth") {
		t.Errorf("the advice is about fetch-depth:\n%s", o.stdout)
	}
	wantPrinted(t, p.gitLabGate(foreign...).want(128), "safe.directory")
}

func TestGitHubActionReplacesAnOldGo(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	for version, want := range map[string]string{"": "true", "go1.19.13": "true", "go1.22.12": "true", "go1.23.0": "", "devel go1.27-abcdef": ""} {
		o, outputs, _ := p.actionStep("Check Go", nil, "BASH_FUNC_go%%=() { echo "+version+"\n}")
		if o.want(0); outputs["install"] != want || (outputs["own"] == "") != (want == "") {
			t.Errorf("%q: got the outputs %v, want install=%s", version, outputs, want)
		}
	}
}

func TestTheWorkflowsLeaveNoTokenInTheCheckout(t *testing.T) {
	t.Parallel()
	_, example, _ := strings.Cut(readFile(t, inRepository(t, "docs/ci.md")), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	for _, text := range []string{example, readFile(t, inRepository(t, ".github/workflows/gate.yml"))} {
		var workflow struct {
			Jobs map[string]struct {
				Steps []struct {
					Uses string
					With map[string]string
				}
			}
		}
		if err := yaml.Unmarshal([]byte(text), &workflow); err != nil || len(workflow.Jobs) == 0 {
			t.Fatalf("no jobs, error %v, in:\n%s", err, text)
		}
		for name, job := range workflow.Jobs {
			for _, step := range job.Steps {
				if strings.HasPrefix(step.Uses, "actions/checkout") && step.With["persist-credentials"] != "false" {
					t.Errorf("job %s leaves its token in git's configuration", name)
				}
			}
		}
	}
}

func TestGitHubActionKeepsOneCommentForEachJob(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"out/comment.md": "verdict\n"})
	// The one earlier comment is that of the job "old".
	const gh = `case $2,$5 in --paginate,*"job old -->"*) echo 41 ;; --paginate,*) ;; *) echo "$@" ;; esac`
	for _, c := range []struct{ job, gh, want string }{
		{"new", gh, "POST repos/o/r/issues/7/comments --field body=@out/comment.md"},
		{"old", gh, "PATCH repos/o/r/issues/comments/41 --field body=@out/comment.md"},
		{"any", "false", "::warning::The comment could not be posted"},
	} {
		o, _, _ := p.actionStep("Comment", map[string]string{"NUMBER": "7", "FOLDER": "out", "NAME": c.job}, "GITHUB_REPOSITORY=o/r", "BASH_FUNC_gh%%=() { "+c.gh+"\n}")
		o.want(0, c.want)
		wantIn(t, readFile(t, p.root, "out/comment.md"), "<!-- tensorbench job "+c.job+" -->")
	}
	_, _, summary := p.actionStep("Link the report", map[string]string{"URL": "https://example.com/1", "FOLDER": "out"})
	wantIn(t, summary, "](https://example.com/1)")
	wantIn(t, readFile(t, p.root, "out/comment.md"), "](https://example.com/1)")
}

type gitLabJob struct {
	Before []string `yaml:"before_script"`
	Script []string
	Rules  []any
}

type gitLabTemplate struct {
	Variables map[string]string
	Common    gitLabJob `yaml:".tensorbench"`
	Gate      gitLabJob `yaml:"tensorbench-gate"`
	Verdict   gitLabJob `yaml:"tensorbench"`
}

// gitLabGate runs the measuring job's script, up to the gate, in a pipeline of the branch topic.
func (p *project) gitLabGate(env ...string) outcome {
	p.t.Helper()
	var template gitLabTemplate
	readYAML(p.t, "ci/gitlab.yml", &template)
	usual := []string{printArguments, "TENSORBENCH_MODULE=.", "CI_DEFAULT_BRANCH=main", "CI_COMMIT_BRANCH=topic"}
	return p.shell(strings.Join(template.Gate.Script, "\n"), append(usual, env...)...)
}

func TestGitLabTemplateJoinsBranchPipelines(t *testing.T) {
	t.Parallel()
	var template gitLabTemplate
	readYAML(t, "ci/gitlab.yml", &template)
	if rules := slices.Concat(template.Common.Rules, template.Gate.Rules, template.Verdict.Rules); len(rules) > 0 {
		t.Errorf("the rules %v can start a pipeline that lacks the user's jobs", rules)
	}
	p, _, fresh := staleWorkspace(t)
	pushed := p.git("rev-parse", "HEAD~1")
	before := "CI_COMMIT_BEFORE_SHA=" + pushed
	wantPrinted(t, p.gitLabGate(before).want(0), "base "+fresh)
	wantPrinted(t, p.gitLabGate(before, "CI_COMMIT_BRANCH=main").want(0), "base "+pushed)
	wantPrinted(t, p.gitLabGate(before, "TENSORBENCH_TARGET=topic").want(0), "base "+pushed)
}

func TestGitLabTemplate(t *testing.T) {
	t.Parallel()
	var template gitLabTemplate
	readYAML(t, "ci/gitlab.yml", &template)
	p, _ := shardedProject(t)
	template.Variables["TENSORBENCH_FLAGS"] = "--budget 30s --bench B$"
	env := []string{"CI_MERGE_REQUEST_DIFF_BASE_SHA=" + p.git("rev-parse", "HEAD~1"), "CI_NODE_TOTAL=2"}
	for name, value := range template.Variables {
		env = append(env, name+"="+value)
	}
	script := func(lines []string) string { return strings.Join(slices.Concat(template.Common.Before, lines), "\n") }
	for index := range 2 {
		p.shell(script(template.Gate.Script), append(env, fmt.Sprint("CI_NODE_INDEX=", index+1))...).want(0)
	}
	p.shell(script(template.Verdict.Script), env...).want(1, "regressed: example.com/shop BenchmarkB/sub-2")
	wantIn(t, readFile(t, p.root, "tensorbench-report/junit.xml"), `failures="1"`)
	wantIn(t, readFile(t, p.root, "tensorbench-report/code-quality.json"), `"path": "shop_test.go"`)

	if err := os.Remove(filepath.Join(p.root, "tensorbench-shards/verdict-1.json")); err != nil {
		t.Fatal(err)
	}
	p.shell(script(template.Verdict.Script), env...).want(1, "missing: 1")
}

func TestKubernetesJob(t *testing.T) {
	t.Parallel()
	var job struct {
		Spec struct {
			Completions int
			Template    struct {
				Spec struct {
					Containers []struct {
						Command, Args []string
						Env           []struct{ Name, Value string }
					}
				}
			}
		}
	}
	readYAML(t, "ci/kubernetes.yaml", &job)
	p, _ := shardedProject(t)
	unchanged := verdicts{"BenchmarkA-2": results.Unchanged, "BenchmarkB-2": results.Unchanged, "BenchmarkC-2": results.Unchanged}
	pod := job.Spec.Template.Spec.Containers[0]
	var env []string
	for _, variable := range pod.Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	// With no change, each pod only lists its benchmarks.
	env = append(env, "REPOSITORY="+p.root, "HEAD="+p.git("rev-parse", "HEAD"))
	var logs string
	for index := range job.Spec.Completions {
		cmd := exec.Command(pod.Command[0], slices.Concat(pod.Command[1:], pod.Args)...)
		o := p.execute(p.withCommandOnPath(cmd, append(env, fmt.Sprint("JOB_COMPLETION_INDEX=", index))...)).want(0)
		logs += o.stderr + o.stdout
	}
	p.run("merge", "--format=json", saved(t, "logs", logs)).want(0).wantVerdicts("sec/op", unchanged)
}
