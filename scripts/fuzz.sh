#!/usr/bin/env bash
# Runs each fuzz test for the given time. An input that fails one is saved in its package's testdata, as a test.
set -euo pipefail
cd "$(dirname "$0")/.."

status=0
while IFS=: read -r file declaration; do
	echo "$file: ${declaration#func }"
	go test -run '^$' -fuzz "^${declaration#func }\$" -fuzztime "${1:?name a time, such as 10m}" -fuzzminimizetime 20x "./$(dirname "$file")" | tail -n 20 || status=1
done < <(git grep --only-matching '^func Fuzz[A-Za-z]*' -- '*_test.go')
exit "$status"
