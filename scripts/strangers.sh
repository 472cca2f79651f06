#!/usr/bin/env bash
# Installs the last commit in each way that users do, and has each catch a slowdown in a new module.
set -euo pipefail
cd "$(dirname "$0")/.."

module=$(go list -m)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet . "$scratch/origin"

# The module's URL leads to that clone, and nothing of it stays in the user's module cache.
GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
export GOPROXY GOPRIVATE=$module GOMODCACHE=$scratch/modules GOFLAGS=-modcacherw GIT_ALLOW_PROTOCOL=file
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/origin.insteadOf" GIT_CONFIG_VALUE_0="https://$module"

# gate_catches COMMAND: the module's benchmark is on standard input, and calls Work.
gate_catches() (
	cd "$(mktemp -d "$scratch/shop.XXXXXX")"
	cat >shop_test.go
	work() { printf 'package shop\n\nimport "crypto/sha256"\n\nfunc Work() [32]byte { return sha256.Sum256(make([]byte, %d)) }\n' "$1" >shop.go; }
	work 20000
	go mod init example.com/shop
	go mod tidy
	git init --quiet --initial-branch=main
	git add .
	git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet --message=first
	work 30000
	"$1" --version
	status=0
	"$1" gate --profiles "$scratch/profiles" || status=$?
	[ "$status" = 1 ] || { echo "the gate exited with $status, not 1" >&2 && exit 1; }
)

plain='package shop

import "testing"

func BenchmarkWork(b *testing.B) {
	for b.Loop() {
		Work()
	}
}'

echo "== go install"
(cd "$scratch" && GOBIN=$scratch/bin go install "$module/cmd/tensorbench@latest")
gate_catches "$scratch/bin/tensorbench" <<<"$plain"

echo "== a module that imports the libraries"
gate_catches "$scratch/bin/tensorbench" <<EOF
package shop

import (
	"testing"

	"$module/benchmarks"
	_ "$module/checkpointer"
	_ "$module/dataset"
	_ "$module/profiler"
)

type work struct{}

func (work) Setup(testing.TB, int) int { return 0 }
func (work) Run(int) ([32]byte, error) { return Work(), nil }
func (work) BytesAccessed(int) int64   { return 0 }
func (work) FLOPs(int) int64           { return 0 }

func BenchmarkWork(b *testing.B) { benchmarks.Run(b, work{}) }
EOF

echo "== a release archive"
make -C "$scratch/origin" dist
cd "$scratch/origin/dist"
shasum -a 256 --check SHA256SUMS
tar -xzf tensorbench-*-"$(go env GOHOSTOS)-$(go env GOHOSTARCH)".tar.gz
gate_catches "$PWD"/tensorbench-*/tensorbench <<<"$plain"
