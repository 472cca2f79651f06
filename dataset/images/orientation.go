package images

import (
	"bytes"
	"encoding/binary"
)

// orientation is the EXIF tag of that name, from 1 to 8, or 0.
type orientation uint16

const upright orientation = 1

const orientationTag = 0x0112

func (o orientation) transposes() bool { return o >= 5 }

// orientationIn looks in the first directory of EXIF data. Like a viewer, it takes damaged data for none.
func orientationIn(tiff []byte) orientation {
	const headerBytes, entryBytes = 8, 12
	if len(tiff) < headerBytes {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if bytes.HasPrefix(tiff, []byte("II")) {
		order = binary.LittleEndian
	}
	directory := tiff[min(uint64(order.Uint32(tiff[4:])), uint64(len(tiff)-2)):]
	entries := directory[2:]
	for n := order.Uint16(directory); n > 0 && len(entries) >= entryBytes; n, entries = n-1, entries[entryBytes:] {
		if value := order.Uint16(entries[8:]); order.Uint16(entries) == orientationTag && value <= 8 {
			return orientation(value)
		}
	}
	return 0
}

func orientationOfPNG(data []byte) orientation {
	const signatureBytes, frameBytes = 8, 12
	for rest := data[min(signatureBytes, len(data)):]; len(rest) >= frameBytes; {
		size := int(min(uint64(binary.BigEndian.Uint32(rest)), uint64(len(rest)-frameBytes)))
		if string(rest[4:8]) == "eXIf" {
			return orientationIn(rest[8:][:size])
		}
		rest = rest[frameBytes+size:]
	}
	return 0
}

// turn copies pixels as they were stored to an upright image of the given size.
func (o orientation) turn(dst, stored []byte, height, width int) {
	size, across, down := len(dst)/(height*width), 1, width
	if o.transposes() {
		across, down = height, 1
	}
	corner := 0
	if mirrored := o == 2 || o == 3 || o == 6 || o == 7; mirrored {
		corner, across = (width-1)*across, -across
	}
	if flipped := o == 3 || o == 4 || o == 7 || o == 8; flipped {
		corner, down = corner+(height-1)*down, -down
	}
	for y := range height {
		for x := range width {
			copy(dst[(y*width+x)*size:][:size], stored[(corner+y*down+x*across)*size:])
		}
	}
}
