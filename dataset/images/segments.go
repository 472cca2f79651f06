package images

import (
	"bytes"
	"encoding/binary"
)

const (
	jpegStart = "\xff\xd8"
	jpegEnd   = "\xff\xd9"
)

// segments is what a JPEG says before its first scan.
type segments struct {
	orientation           orientation
	progressive, restarts bool
	isWhole               bool // it has a scan, and its end
}

// The markers of ITU T.81, table B.1.
const (
	progressiveFrame = 0xc2
	startOfScan      = 0xda
	restartInterval  = 0xdd
	exifSegment      = 0xe1
	fill             = 0xff
)

func readSegments(data []byte) (s segments) {
	for rest := data[len(jpegStart):]; len(rest) >= 4 && rest[0] == 0xff; {
		marker, end := rest[1], 2+int(binary.BigEndian.Uint16(rest[2:]))
		if marker == fill {
			rest = rest[1:]
			continue
		}
		if end < 4 || end > len(rest) {
			break
		}
		switch body := rest[4:end]; marker {
		case progressiveFrame:
			s.progressive = true
		case exifSegment:
			if tiff, ok := bytes.CutPrefix(body, []byte("Exif\x00\x00")); ok && s.orientation == 0 {
				s.orientation = orientationIn(tiff)
			}
		case restartInterval:
			s.restarts = true
		case startOfScan:
			s.isWhole = bytes.LastIndex(rest, []byte(jpegEnd)) > 0
			// Each scan may set the interval anew.
			s.restarts = s.restarts || s.progressive && bytes.Contains(rest, []byte{0xff, restartInterval, 0, 4})
			return s
		}
		rest = rest[end:]
	}
	return s
}
