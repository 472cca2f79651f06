#!/usr/bin/env bash
# Lists the changes of the public API from a revision to the working tree, and fails if one would break a program.
set -euo pipefail
cd "$(dirname "$0")/.."

commit=$(git rev-parse --verify --end-of-options "${1:?name a revision to compare with}^{commit}")
module=$(go list -m)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

apidiff=$(go tool -n apidiff)
mkdir "$scratch/old"
git archive "$commit" | tar -x -C "$scratch/old"
(cd "$scratch/old" && "$apidiff" -m -w "$scratch/old.api" "$module")
"$apidiff" -m -w "$scratch/new.api" "$module"

changes=$("$apidiff" -m "$scratch/old.api" "$scratch/new.api" 2>"$scratch/log") || { cat "$scratch/log" >&2; exit 2; }
echo "${changes:-The public API is the same.}"
if grep -q '^Incompatible changes' <<<"$changes"; then exit 1; fi
