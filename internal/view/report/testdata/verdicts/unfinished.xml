<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tensorbench" tests="4" failures="2" errors="0" skipped="0">
  <testsuite name="example.com/shop/codec" tests="4" failures="2" errors="0" skipped="0">
    <testcase classname="example.com/shop/codec" name="BenchmarkEncode-2 sec/op"></testcase>
    <testcase classname="example.com/shop/codec" name="BenchmarkA-2 sec/op">
      <failure message="inconclusive: example.com/shop/codec BenchmarkA-2">there was no time to run it once</failure>
    </testcase>
    <testcase classname="example.com/shop/codec" name="BenchmarkB/`&lt;img&gt;`@you_*-2 sec/op">
      <failure message="inconclusive: example.com/shop/codec BenchmarkB/`&lt;img&gt;`@you_*-2">there was no time to run it once</failure>
    </testcase>
    <testcase classname="example.com/shop/codec" name="BenchmarkDecode sec/op">
      <system-out>not measured: it executes nothing that changed</system-out>
    </testcase>
  </testsuite>
</testsuites>
