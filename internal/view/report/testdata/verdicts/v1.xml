<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tensorbench" tests="1" failures="1" errors="0" skipped="0">
  <testsuite name="example.com/subject" tests="1" failures="1" errors="0" skipped="0">
    <testcase classname="example.com/subject" name="BenchmarkJSONEncode-2 sec/op">
      <failure message="regressed: example.com/subject BenchmarkJSONEncode-2 sec/op 64.00µs -&gt; 71.62µs (+11.9%)">grew most in the cpu profile, as a share of the base&#39;s total:&#xA;  example.com/subject.orders (work_test.go:43) +1.8%&#xA;  internal/strconv.genericFtoa (internal/strconv/ftoa.go:148) +5.3%&#xA;  reflect.Value.Index (reflect/value.go:1419) +3.5%&#xA;  bytes.(*Buffer).WriteByte (bytes/buffer.go:309) +5.3%</failure>
    </testcase>
  </testsuite>
</testsuites>
