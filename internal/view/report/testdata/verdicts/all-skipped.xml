<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tensorbench" tests="2" failures="0" errors="0" skipped="0">
  <testsuite name="example.com/shop/store" tests="2" failures="0" errors="0" skipped="0">
    <testcase classname="example.com/shop/store" name="BenchmarkGet sec/op">
      <system-out>not measured: nothing changed in its package&#39;s binary or inputs</system-out>
    </testcase>
    <testcase classname="example.com/shop/store" name="BenchmarkPut sec/op">
      <system-out>not measured: nothing changed in its package&#39;s binary or inputs</system-out>
    </testcase>
  </testsuite>
</testsuites>
