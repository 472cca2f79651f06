<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tensorbench" tests="6" failures="1" errors="0" skipped="0">
  <testsuite name="example.com/shop/codec" tests="5" failures="1" errors="0" skipped="0">
    <testcase classname="example.com/shop/codec" name="BenchmarkEncode-2 sec/op"></testcase>
    <testcase classname="example.com/shop/codec" name="BenchmarkDecode sec/op">
      <system-out>not measured: it executes nothing that changed</system-out>
    </testcase>
    <testcase classname="example.com/shop/codec" name="BenchmarkHash-2 sec/op">
      <system-out>not measured: it executes nothing that changed</system-out>
    </testcase>
    <testcase classname="example.com/shop/codec" name="BenchmarkHash-2 B/op">
      <system-out>not measured: it executes nothing that changed</system-out>
    </testcase>
    <testcase classname="example.com/shop/codec" name="BenchmarkGrow-2 allocs/op">
      <failure message="regressed: example.com/shop/codec BenchmarkGrow-2 allocs/op 3 -&gt; 3">over its limit of 2 allocs/op, at .tensorbench.yaml:4</failure>
      <system-out>not measured: it executes nothing that changed</system-out>
    </testcase>
  </testsuite>
  <testsuite name="example.com/shop/store" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="example.com/shop/store" name="BenchmarkGet sec/op">
      <system-out>not measured: nothing changed in its package&#39;s binary or inputs</system-out>
    </testcase>
  </testsuite>
</testsuites>
