name: gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        index: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: ./
        id: gate
        with:
          shard: ${{ matrix.index }}/3
          flags: --short --memory --max-time 20m ./benchmarks/suites
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.index }}
          path: ${{ steps.gate.outputs.folder }}

  verdict:
    needs: shard
    if: ${{ !cancelled() }} # a skipped job would count as a pass
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
      - uses: ./
        id: gate
        with:
          merge: ${{ runner.temp }}/shards
          comment: true
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.gate.outputs.verdict != '' }}
        with:
          name: report
          path: ${{ steps.gate.outputs.folder }}
