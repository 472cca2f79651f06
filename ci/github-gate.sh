#!/usr/bin/env bash
# The gate step of action.yml, which documents the variables.
set -euo pipefail
export PATH="$RUNNER_TEMP/tensorbench-bin:$PATH"

if [ "$GITHUB_EVENT_NAME" = pull_request_target ] && [ -z "$MERGE" ]; then
	echo "::error::The gate runs the pull request's code, and pull_request_target would give that code your secrets. Use pull_request."
	exit 2
fi

# shellcheck source-path=SCRIPTDIR source=github-base.sh disable=SC1091
source "$GITHUB_ACTION_PATH/ci/github-base.sh"

folder=$(mktemp -d "$RUNNER_TEMP/tensorbench.XXXXXX")
echo "folder=$folder" >>"$GITHUB_OUTPUT"
# The name ends up in an artifact's name and in a query, so it keeps to plain letters. The checksum keeps two names apart.
name="${NAME:-${GITHUB_WORKFLOW:-} ${GITHUB_JOB:-} ${JOB_INDEX:-} ${DIRECTORY:-}} $SHARD"
plain=$(printf %s "${name:0:80}" | LC_ALL=C tr -cs 'A-Za-z0-9' -)
echo "name=${plain%-}-$(cksum <<<"$name" | cut -d ' ' -f 1)" >>"$GITHUB_OUTPUT"
if [ -n "$MERGE" ]; then
	command=(merge)
	while IFS= read -r -d '' file; do command+=("$file"); done < <(find "$MERGE" -name verdict.json -print0)
else
	prepare_base
	read -r -d '' -a words <<<"$FLAGS" || true
	command=(gate --base "$BASE" --shard "${SHARD:-1/1}" --profiles "$folder/profiles" ${words[@]+"${words[@]}"})
fi

# Benchmark names and logs must not be taken for workflow commands.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
status=0
{ tensorbench "${command[@]}" --strict="$STRICT" --format json >"$folder/verdict.json"; } 2>&1 || status=$?
# An error is JSON too, but has no rows.
if ! grep -q '"benchmarks":' "$folder/verdict.json"; then rm "$folder/verdict.json"; fi
if [ -s "$folder/verdict.json" ]; then tensorbench report --format text --table "$folder/verdict.json" 2>&1 || status=2; fi
echo "::$resume::"

if [ ! -s "$folder/verdict.json" ]; then
	echo "::error::tensorbench gave no verdict. The log above says why."
	exit 2
fi
echo "verdict=$(sed -n 's/^  "verdict": "\([a-z]*\)",$/\1/p' "$folder/verdict.json")" >>"$GITHUB_OUTPUT"
if [ -n "$SHARD" ]; then exit 0; fi

report() { tensorbench report "$folder/verdict.json" "$@"; }
report --format annotations
report --format summary >>"$GITHUB_STEP_SUMMARY"
report --format comment --output "$folder/comment.md"
report --format junit --output "$folder/junit.xml"
report --output "$folder/report.html"
exit "$status"
