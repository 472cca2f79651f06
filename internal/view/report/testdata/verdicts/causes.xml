<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tensorbench" tests="9" failures="6" errors="0" skipped="2">
  <testsuite name="example.com/shop" tests="9" failures="6" errors="0" skipped="2">
    <testcase classname="example.com/shop" name="BenchmarkLabel-2 sec/op">
      <failure message="regressed: example.com/shop BenchmarkLabel-2 sec/op 100.0ns -&gt; 140.0ns (+40.0%)">shop.go:30: shop.Label costs more after its edit&#xA;grew most:&#xA;  shop.Label (shop.go:30) +1 allocs/op, edited&#xA;to reproduce: tensorbench gate --bench Label</failure>
    </testcase>
    <testcase classname="example.com/shop" name="BenchmarkLabel-2 allocs/op">
      <failure message="regressed: example.com/shop BenchmarkLabel-2 allocs/op 0 -&gt; 1">shop.go:34: names now escapes to the heap, through the call at shop.go:34&#xA;grew most:&#xA;  shop.Label (shop.go:30) +1 allocs/op, edited&#xA;to reproduce: tensorbench gate --bench Label</failure>
    </testcase>
    <testcase classname="example.com/shop" name="BenchmarkLabels-2 sec/op">
      <failure message="regressed: example.com/shop BenchmarkLabels-2 sec/op 100.0ns -&gt; 250.0ns (+150.0%)">shop.go:30: shop.Label costs more after its edit&#xA;grew most:&#xA;  shop.Label (shop.go:30) +1 allocs/op, edited&#xA;to reproduce: tensorbench gate --bench Labels</failure>
    </testcase>
    <testcase classname="example.com/shop" name="BenchmarkLabels-2 allocs/op">
      <failure message="regressed: example.com/shop BenchmarkLabels-2 allocs/op 0 -&gt; 1">shop.go:34: names now escapes to the heap, through the call at shop.go:34&#xA;grew most:&#xA;  shop.Label (shop.go:30) +1 allocs/op, edited&#xA;to reproduce: tensorbench gate --bench Labels</failure>
    </testcase>
    <testcase classname="example.com/shop" name="BenchmarkLate-2 sec/op">
      <failure message="regressed: example.com/shop BenchmarkLate-2 sec/op 1.000µs -&gt; 1.100µs (+10.0%)">to reproduce: tensorbench gate --bench Late</failure>
    </testcase>
    <testcase classname="example.com/shop" name="BenchmarkLater-2 sec/op">
      <failure message="regressed: example.com/shop BenchmarkLater-2 sec/op 1.000µs -&gt; 1.200µs (+20.0%)">to reproduce: tensorbench gate --bench Later</failure>
    </testcase>
    <testcase classname="example.com/shop" name="BenchmarkNoisy-2 sec/op">
      <skipped message="inconclusive: example.com/shop BenchmarkNoisy-2"></skipped>
    </testcase>
    <testcase classname="example.com/shop" name="BenchmarkNoisy-2 B/op"></testcase>
    <testcase classname="example.com/shop" name="BenchmarkLoose-2 sec/op">
      <skipped message="inconclusive: example.com/shop BenchmarkLoose-2"></skipped>
    </testcase>
  </testsuite>
</testsuites>
