package memprobe

import "testing"

func TestTheRateOfANativeLeak(t *testing.T) {
	left := func(n int, bytes int64) nativeRung {
		return nativeRung{NativeRun: NativeRun{After: Native{Held: bytes}}, n: n}
	}
	const each, setup = 4096, 1 << 20
	for name, runs := range map[string][2]nativeRung{
		"a setup cancels":           {left(64, setup+64*each), left(256, setup+256*each)},
		"noise hides the short run": {left(64, -1000), left(256, 256*each)},
	} {
		if got := outlivingNative(runs[0], runs[1]); got != each {
			t.Errorf("%s: got %v B/op", name, got)
		}
	}
}
