version: 1
thresholds:
  - package: example.com/shop/*
    threshold: 5%
  - name: BenchmarkEncode
    unit: ns/op
    threshold: 0.5%
limits:
  - name: BenchmarkEncode
    unit: allocs/op
    max: 2
  - name: BenchmarkLoad*
    unit: peak-B
    max: 32MiB
  - name: BenchmarkServe
    leaks: none
renames:
  - from: BenchmarkMarshal
    to: BenchmarkEncode
removals:
  - name: BenchmarkLegacy
waivers:
  - name: BenchmarkDecode
    unit: sec/op
    reason: it now checks its input
    expires: 2027-01-31
