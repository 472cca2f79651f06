package safetensors

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"reflect"
	"strings"
	"testing"

	oracle "github.com/nlpodyssey/safetensors"

	"github.com/tensorbench/tensorbench/tensor"
)

type tensors = map[string]tensor.Tensor

func file(header string, dataSize int) []byte {
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), make([]byte, dataSize)...)
}

// decode reads data both ways and checks that they agree.
func decode(t *testing.T, data []byte) (tensors, map[string]string, error) {
	t.Helper()
	r := bytes.NewReader(data)
	h, err := ParseHeader(data)
	h2, err2 := ReadHeader(r, r.Size())
	if (err == nil) != (err2 == nil) {
		t.Fatalf("ParseHeader: %v; ReadHeader: %v", err, err2)
	}
	if err != nil {
		return nil, nil, err
	}
	if !reflect.DeepEqual(h, h2) {
		t.Fatalf("ParseHeader: %v; ReadHeader: %v", h, h2)
	}
	all := tensors{}
	for _, e := range h.Entries {
		if e.OtherType != "" {
			continue
		}
		view, err := e.View(data)
		if err != nil {
			return nil, nil, err
		}
		all[e.Name] = view
	}
	return all, h.Metadata, nil
}

func encode(t testing.TB, all tensors, metadata map[string]string) []byte {
	t.Helper()
	var buf bytes.Buffer
	if err := Write(&buf, all, metadata); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func everyType() tensors {
	all := tensors{"scalar <é>\"": tensor.Scalar(int64(-5)), "": tensor.Must(tensor.New(tensor.Int16, 3, 0))}
	values := tensor.Must(tensor.FromSlice([]float32{0, 1, 2}, 1, 3))
	for d := tensor.Bool; d.Size() > 0; d++ {
		all[d.String()] = tensor.Must(values.To(d))
	}
	return all
}

func TestEveryTypeRoundTripsAlignedAndUncopied(t *testing.T) {
	want, wantMetadata := everyType(), map[string]string{"k": "v\n"}
	data := encode(t, want, wantMetadata)
	got, metadata, err := decode(t, data)
	if err != nil || !maps.EqualFunc(got, want, tensor.Tensor.Equal) || !maps.Equal(metadata, wantMetadata) {
		t.Fatalf("got %v, %v, %v", got, metadata, err)
	}
	h, _ := ParseHeader(data)
	for _, e := range h.Entries {
		if e.Offset%int64(e.DType.Size()) != 0 {
			t.Errorf("%q is at offset %d", e.Name, e.Offset)
		}
		if e.Size > 0 && &got[e.Name].Bytes()[0] != &data[e.Offset] {
			t.Errorf("View copied %q", e.Name)
		}
	}
}

func checkAgainstOracle(t *testing.T, data []byte) {
	t.Helper()
	got, _, err := decode(t, data)
	if err != nil {
		t.Fatal(err)
	}
	want, err := oracle.Deserialize(data)
	if err != nil || want.Len() != len(got) {
		t.Fatalf("oracle: %v; it has %d tensors, we have %d", err, want.Len(), len(got))
	}
	for name, x := range got {
		view, ok := want.Tensor(name)
		same := ok && bytes.Equal(view.Data(), x.Bytes()) && view.DType().String() == dtypeNames[x.DType()] && len(view.Shape()) == x.Rank()
		for i, dim := range view.Shape() {
			same = same && int(dim) == x.Dim(i)
		}
		if !same {
			t.Errorf("%q: we read %v, the oracle %v", name, x, view)
		}
	}
}

func TestAnotherImplementationReadsOurFiles(t *testing.T) {
	all := everyType()
	delete(all, "float8_e4m3") // unknown to the oracle
	delete(all, "float8_e5m2")
	checkAgainstOracle(t, encode(t, all, map[string]string{"k": "v"}))
}

func TestEmptyTensorsAndMetadata(t *testing.T) {
	a, step := tensor.Vector([]float32{0, 0}), map[string]string{"step": "5"}
	for name, want := range map[string]struct {
		tensors  tensors
		metadata map[string]string
	}{
		`{"a":` + twoFloats + `,"none":{"dtype":"F32","shape":[3,0],"data_offsets":[8,8]}}`: {tensors{"a": a, "none": tensor.Must(tensor.New(tensor.Float32, 3, 0))}, nil},

		`{"__metadata__":{},"a":` + twoFloats + `}`:           {tensors{"a": a}, nil},
		`{"__metadata__":null,"a":` + twoFloats + `}`:         {tensors{"a": a}, nil},
		`{"__metadata__":{"step":"5"},"a":` + twoFloats + `}`: {tensors{"a": a}, step},
		`{"__metadata__":{"step":"5"}}`:                       {nil, step},
	} {
		got, metadata, err := decode(t, file(name, 8*min(len(want.tensors), 1)))
		if err != nil || !maps.EqualFunc(got, want.tensors, tensor.Tensor.Equal) || !maps.Equal(metadata, want.metadata) {
			t.Errorf("%s: got %v, %v, %v", name, got, metadata, err)
		}
	}
}

const twoFloats = `{"dtype":"F32","shape":[2],"data_offsets":[0,8]}`

var badFiles = map[string][]byte{
	"only 0 bytes":               nil,
	"Git LFS pointer":            []byte("version https://git-lfs"),
	"torch.save":                 []byte("PK\x03\x04\x00\x00\x08\x08\x00\x00"),
	"past the end":               file(`{"a":`+twoFloats+`}`, 0)[:20],
	"not a JSON object":          file(`[]`, 0),
	"not UTF-8":                  file("{\"\xff\":"+twoFloats+`}`, 8),
	"near byte":                  file(`{"a":`+twoFloats, 8),
	"text after":                 file(`{}{}`, 0),
	"twice":                      file(`{"a":`+twoFloats+`,"a":`+twoFloats+`}`, 8),
	`"b" overlaps "a"`:           file(`{"a":`+twoFloats+`,"b":`+twoFloats+`}`, 8),
	"cut short":                  file(`{"a":`+twoFloats+`}`, 7),
	"last 1 bytes":               file(`{"a":`+twoFloats+`}`, 9),
	"strings to strings":         file(`{"__metadata__":{"step":5}}`, 0),
	`4 bytes before tensor "a"`:  file(`{"a":{"dtype":"U8","shape":[1],"data_offsets":[4,5]}}`, 5),
	`dtype "f64"`:                file(`{"a":{"dtype":"f64","shape":[1],"data_offsets":[0,8]}}`, 8),
	`dtype ""`:                   file(`{"a":null}`, 0),
	"no shape":                   file(`{"a":{"dtype":"U8","data_offsets":[0,1]}}`, 1),
	"has 1 numbers":              file(`{"a":{"dtype":"U8","shape":[],"data_offsets":[0]}}`, 1),
	"negative":                   file(`{"a":{"dtype":"U8","shape":[-1,-1],"data_offsets":[0,1]}}`, 1),
	"too large":                  file(`{"a":{"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,0]}}`, 0),
	"takes 12 bytes":             file(`{"a":{"dtype":"F32","shape":[3],"data_offsets":[0,8]}}`, 8),
	"data_offsets is [-8 0]":     file(`{"a":{"dtype":"F32","shape":[2],"data_offsets":[-8,0]}}`, 0),
	"65 dimensions":              file(`{"a":{"dtype":"U8","shape":[1`+strings.Repeat(",1", 64)+`],"data_offsets":[0,1]}}`, 1),
	"bool element 0 is 2, not 0": append(file(`{"a":{"dtype":"BOOL","shape":[],"data_offsets":[0,1]}}`, 0), 2),
}

func TestBadFilesSayWhy(t *testing.T) {
	for want, data := range badFiles {
		if _, _, err := decode(t, data); !errors.Is(err, ErrFormat) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrFormat with %q", err, want)
		}
	}
}

func TestWriterRefusesWhatCouldNotBeReadBack(t *testing.T) {
	one := tensor.Scalar(uint8(1))
	for _, all := range []tensors{{metadataKey: one}, {"\xff": one}, {"zero": {}}} {
		if Write(io.Discard, all, nil) == nil {
			t.Errorf("wrote %v", all)
		}
	}
	if Write(io.Discard, nil, map[string]string{"k": "\xff"}) == nil {
		t.Error("wrote metadata that is not UTF-8")
	}
	entry := Entry{Name: "a", DType: tensor.Uint8, Shape: []int{2}}
	if _, err := EncodeHeader([]Entry{entry, entry}, nil, 0); err == nil {
		t.Error("wrote one name twice")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encode(f, everyType(), map[string]string{"k": "v"}))
	f.Add(file(`{"a":{"dtype":"F4","shape":[2],"data_offsets":[0,1]}}`, 1))
	for _, data := range badFiles {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		all, metadata, err := decode(t, data)
		if err != nil {
			if !errors.Is(err, ErrFormat) {
				t.Fatalf("%v does not wrap ErrFormat", err)
			}
			return
		}
		again, metadataAgain, err := decode(t, encode(t, all, metadata))
		if err != nil || !maps.EqualFunc(all, again, tensor.Tensor.Equal) || !maps.Equal(metadata, metadataAgain) {
			t.Fatalf("%v changed on being written again: %v, %v", all, again, err)
		}
	})
}
