# Include this file, and override the variables or the jobs. To use several
# machines, give tensorbench-gate "parallel: 4". It needs no token of its own.

variables:
  TENSORBENCH_VERSION: latest
  TENSORBENCH_FLAGS: "" # flags and packages for tensorbench gate, split at spaces
  TENSORBENCH_MODULE: . # the folder of the Go module
  TENSORBENCH_STRICT: "false"
  TENSORBENCH_TARGET: "" # the branch that a branch pipeline compares with, if not the default one

# No rules, so that these jobs join the pipelines that the project has. A rule that
# matched merge requests would start a second pipeline, and a merge would wait for that one alone.
.tensorbench:
  stage: test
  image: golang:1.26
  before_script:
    - |
      if ! command -v tensorbench >/dev/null; then
        GOBIN="$HOME/.tensorbench" GOTOOLCHAIN=auto go install "github.com/tensorbench/tensorbench/cmd/tensorbench@$TENSORBENCH_VERSION"
        export PATH="$HOME/.tensorbench:$PATH"
      fi

tensorbench-gate:
  extends: .tensorbench
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_DEPTH: "0"
  script:
    - |
      # If another user owns the checkout, git's own message gives the cure: safe.directory.
      git rev-parse --git-dir >/dev/null
      base="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}"
      target="${TENSORBENCH_TARGET:-${CI_DEFAULT_BRANCH:-}}"
      if [ -z "$base" ] && [ "${CI_COMMIT_BRANCH:-$target}" != "$target" ]; then
        # The whole branch is judged, or a second push would hide the first one's regression.
        base="origin/$target"
        git fetch --quiet --no-tags --no-recurse-submodules origin "+refs/heads/$target:refs/remotes/$base" ||
          echo "$base could not be fetched, so it is taken as the runner left it."
      elif [ -z "$base" ]; then
        base="${CI_COMMIT_BEFORE_SHA:-}"
        # It is all zeros in a pipeline that no push started, and gone after a forced push.
        git rev-parse --verify --quiet "$base^{commit}" >/dev/null || base=HEAD~1
      fi
      # An earlier job may have left submodules shallow. The gate reports a commit that is still missing.
      # shellcheck disable=SC2016
      git submodule --quiet foreach --recursive '[ "$(git rev-parse --is-shallow-repository)" = false ] || git fetch --quiet --unshallow || true'
      # A file in the tree would count as part of the change.
      out=$(mktemp -d)
      verdict="$out/verdict-${CI_NODE_INDEX:-1}.json"
      # Its verdict is for the next job to give. Without one, this job fails.
      # shellcheck disable=SC2086
      (set -f; cd "$TENSORBENCH_MODULE" && tensorbench gate --base "$base" --profiles "$out/profiles" --format json $TENSORBENCH_FLAGS) >"$verdict" || grep -q '"benchmarks":' "$verdict"
      mkdir -p tensorbench-shards
      cp -R "$out/." tensorbench-shards
  artifacts:
    paths: [tensorbench-shards]
    expire_in: 1 week

tensorbench:
  extends: .tensorbench
  needs: [tensorbench-gate]
  script:
    - |
      mkdir -p tensorbench-report
      verdict=tensorbench-report/verdict.json
      tensorbench merge --format json tensorbench-shards/verdict-*.json >"$verdict" || grep -q '"benchmarks":' "$verdict"
      tensorbench report "$verdict" --output tensorbench-report/report.html
      tensorbench report "$verdict" --format comment --output tensorbench-report/comment.md
      tensorbench report "$verdict" --format junit --output tensorbench-report/junit.xml
      tensorbench report "$verdict" --format code-quality --output tensorbench-report/code-quality.json
      tensorbench merge --strict="$TENSORBENCH_STRICT" "$verdict"
  artifacts:
    when: always
    expose_as: Benchmarks
    paths: [tensorbench-report/report.html, tensorbench-report/verdict.json, tensorbench-report/comment.md]
    reports:
      junit: tensorbench-report/junit.xml
      codequality: tensorbench-report/code-quality.json
