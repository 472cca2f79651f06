#!/usr/bin/env bash
# The first step of action.yml: it says whether a newer Go must be installed.
# go-version-file installs the oldest Go that a module allows.
set -euo pipefail

oldest=23
version=$(go env GOVERSION 2>/dev/null) || true
if [[ $version =~ go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= oldest)); then exit 0; fi

echo "::notice::The gate needs Go 1.$oldest or later and found ${version:-none}, so it measures with the latest stable Go."
echo "install=true" >>"$GITHUB_OUTPUT"
if own=$(type -P go); then echo "own=${own%/*}" >>"$GITHUB_OUTPUT"; fi
