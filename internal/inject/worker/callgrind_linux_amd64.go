package worker

// valgrindRequest does nothing outside valgrind.
//
//go:noescape
func valgrindRequest(request *[6]uint64)

func setCallgrind(on bool) {
	// The numbers are those of valgrind/callgrind.h.
	const startInstrumentation, stopInstrumentation = 'C'<<24 | 'T'<<16 | 4, 'C'<<24 | 'T'<<16 | 5
	request := [6]uint64{stopInstrumentation}
	if on {
		request[0] = startInstrumentation
	}
	valgrindRequest(&request)
}
