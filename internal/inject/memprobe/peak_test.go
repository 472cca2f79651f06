package memprobe

import "testing"

func TestResolutionCoversBuffersThatNoCollectionSawTogether(t *testing.T) {
	if stopsTheWorld {
		t.Skip("these cycles are of a concurrent collector")
	}
	// Three buffers are live at once. The third comes after one collection, and all die before the next.
	const initial, buffer = 1 << 20, 512 << 10
	two, three := int64(initial+2*buffer), int64(initial+3*buffer)
	r := PeakResult{Initial: initial, Final: initial}
	r.readPeak([]cycle{
		{beforeLast: initial + buffer, begin: two, end: two, marked: two},
		{beforeLast: two, begin: three, end: three, marked: initial},
	}, func(int64) pad { return pad{} })
	if r.Peak != two || r.Peak+r.Resolution != three {
		t.Errorf("the peak is %d within %d, want %d and a reach to %d", r.Peak, r.Resolution, two, three)
	}
}

func TestResolutionCoversABufferThatCameAsMarkingEnded(t *testing.T) {
	if stopsTheWorld {
		t.Skip("this cycle is of a concurrent collector")
	}
	const initial, buffer = 1 << 20, 2 << 20
	r := PeakResult{Initial: initial, Final: initial}
	r.readPeak([]cycle{{beforeLast: initial, begin: initial, end: initial + buffer, marked: initial}}, func(int64) pad { return pad{} })
	if r.Peak+r.Resolution != initial+buffer {
		t.Errorf("the peak is %d within %d, want a reach to %d", r.Peak, r.Resolution, initial+buffer)
	}
}
