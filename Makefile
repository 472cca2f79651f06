BASE ?= main
BENCH ?= .
BUDGET ?=
FUZZTIME ?= 10m
LIBRARIES := ./benchmarks ./checkpointer ./dataset/... ./profiler ./results ./tensor/...
SUITES := ./benchmarks/suites

.PHONY: build test test-all lint bench compare trial peers limits fuzz public portable strangers dist api

build:
	go build -o bin/ ./cmd/tensorbench

# make lint runs go vet.
test:
	go test -vet=off -timeout 30m ./...
	go -C examples/gomlx test -vet=off .

test-all:
	TENSORBENCH_ALL_TESTS=1 $(MAKE) test

# Needs golangci-lint, shellcheck, actionlint, ruff and mypy; .ci/run installs them.
lint:
	go vet ./...
	golangci-lint run
	cd internal/data/kernel/asm && golangci-lint run
	cd examples/gomlx && golangci-lint run
	shellcheck .ci/run $$(git ls-files '*.sh' '*.sbatch')
	actionlint .github/workflows/*.yml
	ruff check scripts
	mypy --strict --ignore-missing-imports scripts

# One short sample of each benchmark: an overview, not a comparison.
# Parquet, cgo and debug information would double the first build.
bench:
	CGO_ENABLED=0 GOFLAGS="$$GOFLAGS -tags=noparquet -gcflags=all=-dwarf=false" \
		go run ./cmd/tensorbench run --short --count 1 --benchtime 10ms --bench '$(BENCH)' $(SUITES)

# The gate's verdict, and then its samples through stock benchstat.
compare: build
	@rm -f out/base.txt out/head.txt
	@bin/tensorbench gate --short --base '$(BASE)' --bench '$(BENCH)' $(if $(BUDGET),--budget $(BUDGET)) --save out $(SUITES); status=$$?; \
	if [ -f out/head.txt ]; then echo; go tool benchstat -ignore tensorbench-pairs base=out/base.txt head=out/head.txt || exit; fi; \
	exit $$status

# Measures the gate's error rates; see docs/performance.md for the flags.
trial:
	go run ./scripts/trial $(FLAGS)

# What each reader of users' files costs, up to its limits and past them.
limits: build
	python3 scripts/limits.py bin/tensorbench

fuzz:
	scripts/fuzz.sh $(FUZZTIME)

# Checks the readers on other projects' test files; see docs/architecture.md.
public:
	PUBLIC='$(abspath $(or $(PUBLIC),$(error name the folder: make public PUBLIC=dir)))' go test -tags public -count 1 -run 'Public|Agree' ./dataset/... ./results ./internal/data/safetensors

# Needs qemu-aarch64, from Debian's qemu-user.
portable:
	TENSORBENCH_ALL_TESTS=1 go test -race -timeout 30m ./...
	go test -tags noasm ./...
	GOARCH=arm64 TENSORBENCH_TEST_EXEC=qemu-aarch64 go test -exec qemu-aarch64 -timeout 30m $$(go list -deps $(LIBRARIES) | grep "^$$(go list -m)")

strangers:
	scripts/strangers.sh

dist:
	scripts/dist.sh

# Fails if code that was written against BASE would break.
api:
	scripts/apidiff.sh '$(BASE)'

peers:
	scripts/peers/run.sh $(TOPICS)
