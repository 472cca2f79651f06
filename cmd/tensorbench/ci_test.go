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

func TestGitHubActionKeepsOneComment(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	for gh, want := range map[string]string{
		`[ "$2" = --paginate ] || echo "$@"`:                         "POST repos/o/r/issues/7/comments --field body=@out/comment.md",
		`if [ "$2" = --paginate ]; then echo 41; else echo "$@"; fi`: "PATCH repos/o/r/issues/comments/41 --field body=@out/comment.md",
		`false`: "::warning::The comment could not be posted",
	} {
		o, _, _ := p.actionStep("Comment", map[string]string{"NUMBER": "7", "FOLDER": "out"}, "GITHUB_REPOSITORY=o/r", "BASH_FUNC_gh%%=() { "+gh+"\n}")
		o.want(0, want)
	}
}

func TestGitLabTemplate(t *testing.T) {
	t.Parallel()
	var template struct {
		Variables map[string]string
		Common    struct {
			Before []string `yaml:"before_script"`
		} `yaml:".tensorbench"`
		Gate    struct{ Script []string } `yaml:"tensorbench-gate"`
		Verdict struct{ Script []string } `yaml:"tensorbench"`
	}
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
	pod := job.Spec.Template.Spec.Containers[0]
	var env []string
	for _, variable := range pod.Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	// With no change, each pod only builds and lists its benchmarks.
	env = append(env, "REPOSITORY="+p.root, "HEAD="+p.git("rev-parse", "HEAD"))
	var logs string
	for index := range job.Spec.Completions {
		cmd := exec.Command(pod.Command[0], slices.Concat(pod.Command[1:], pod.Args)...)
		o := p.execute(p.withCommandOnPath(cmd, append(env, fmt.Sprint("JOB_COMPLETION_INDEX=", index))...)).want(0)
		logs += o.stderr + o.stdout
	}
	p.run("merge", saved(t, "logs", logs)).want(0, "BenchmarkA-2", "BenchmarkB/sub-2", "BenchmarkC-2")
}
