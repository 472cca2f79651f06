package dataset_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/tensor"
)

type files = map[string]string

func writeFolder(t testing.TB, contents files) string {
	dir := t.TempDir()
	for name, text := range contents {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// describeSource returns all samples as one batch, or the first error.
func describeSource(ctx context.Context, path string, opts ...dataset.SourceOption) (string, error) {
	src, err := dataset.OpenSource(ctx, path, opts...)
	if err != nil {
		return "", err
	}
	defer src.Close()
	loader, err := dataset.NewLoader(src, dataset.BatchSize(max(src.Len(), 1)), dataset.Workers(0))
	if err != nil {
		return "", err
	}
	var parts []string
	for batch, err := range loader.Batches(ctx) {
		if err != nil {
			return "", err
		}
		for _, f := range src.Fields() {
			parts = append(parts, fmt.Sprint(f.Name, " ", batch.Field(f.Name), floats(batch.Field(f.Name)), strings.Join(src.Classes[f.Name], ",")))
		}
	}
	for _, s := range src.Skipped {
		parts = append(parts, s.Name+"!")
	}
	return strings.Join(parts, "; "), nil
}

func TestSources(t *testing.T) {
	type options = []dataset.SourceOption
	const pets = "x int64[3] [1 2 3]; label int64[3] [2 1 0]ant,cat,dog"
	holed := files{"a.csv": "x,y\n1,1\n", "b.csv": "x,y\nNA,2\n"}
	splitFiles := files{"my_train1.csv": "label\ndog\nant\n", "validation.csv": "label\ncat\n"}
	withHeader := "\x88\xd8\x34\x01\x01\x00\x00\x00\x02" + strings.Repeat("\x00", 1015) + "\x05\x00\x06\x00"
	ragged := files{"a.jsonl": `{"t":[1,2,3]}` + "\n" + `{"t":[]}` + "\n" + `{"t":[4]}`}
	for name, c := range map[string]struct {
		files   files
		pattern string
		opts    options
		want    string
	}{
		"one vocabulary": {files: files{"a.csv": "x,label\n1,dog\n2,cat\n", "sub/b.CSV": "label;x\nant;3\n", "README.md": "", "._a.csv": "\x00"}, want: pets},
		"JSONL": {files: files{
			"a.jsonl": "\ufeff" + `{"x":1,"label":"dog"}` + "\r\n\r\n" + `{"label":"\u0063at","x":2}`, "b.jsonl.gz": string(gzipped([]byte(`{"x":3,"label":"ant"}`))), "c.jsonl": "",
		}, want: pets},
		"a glob":           {files: files{"train-1.csv": "x\n1\n", "test.csv": "x\n2\n"}, pattern: "train-*", want: "x int64[1] [1]"},
		"given classes":    {files: files{"a.csv": "kind,x\ndog,1\n"}, opts: options{dataset.Labels("kind", "cat", "dog")}, want: "kind int64[1] [1]cat,dog; x int64[1] [1]"},
		"free text":        {files: files{"a.csv": "x,note\n1,a\n2,b\n"}, want: "x int64[2] [1 2]; note!"},
		"text by name":     {files: files{"a.csv": "x,note\n1,b\n2,a\n"}, opts: options{dataset.Columns("note")}, want: "note int64[2] [1 0]a,b"},
		"a null in one":    {files: holed, want: "x float64[2] [1 NaN]; y int64[2] [1 2]"},
		"a pinned float":   {files: holed, opts: options{dataset.Pin("x", tensor.Float32), dataset.Columns("x")}, want: "x float32[2] [1 NaN]"},
		"ragged lists":     {files: ragged, want: "t int64[3 3] [1 2 3 0 0 0 4 0 0]; t_length int64[3] [3 0 1]"},
		"cut and narrowed": {files: ragged, opts: options{dataset.Sequences("t", 2), dataset.Pin("t", tensor.Uint16)}, want: "t uint16[3 2] [1 2 0 0 4 0]; t_length int64[3] [2 0 1]"},
		"windows":          {files: files{"a.bin": "\x01\x02\x03\x04\x05\x06", "b.bin": "\x07", "c.bin": "\x08\x09\x0a"}, opts: options{dataset.TokenWindows(tensor.Uint8, 3, 2)}, want: "tokens uint8[3 3] [1 2 3 3 4 5 8 9 10]"},

		"a split by name":    {files: splitFiles, opts: options{dataset.FromSplit("train")}, want: "label int64[2] [2 0]ant,cat,dog"},
		"another spelling":   {files: splitFiles, opts: options{dataset.FromSplit("val")}, want: "label int64[1] [1]ant,cat,dog"},
		"a split by folder":  {files: files{"Train/test-1.csv": "x\n1\n", "Test/test-1.csv": "x\n2\n"}, opts: options{dataset.FromSplit("train")}, want: "x int64[1] [1]"},
		"a split of its own": {files: files{"data/a-00000-of-00001.csv": "x\n1\n", "data/b-00000-of-00001.csv": "x\n2\n"}, opts: options{dataset.FromSplit("b")}, want: "x int64[1] [2]"},
		"tokens in splits":   {files: files{"train.bin": "\x01", "val.bin": "\x02"}, opts: options{dataset.TokenWindows(tensor.Uint8, 1, 1), dataset.FromSplit("validation")}, want: "tokens uint8[1 1] [2]"},
		"no split is train":  {files: files{"contest.csv": "x\n1\n", "trainer.csv": "x\n2\n"}, opts: options{dataset.FromSplit("train")}, want: "x int64[2] [1 2]"},
		"partitions":         {files: files{"env=dev/n=2/a.csv": "x\n1\n2\n", "env=test/n=10/a.csv": "x\n3\n4\n"}, want: "x int64[4] [1 2 3 4]; env int64[4] [0 0 1 1]dev,test; n int64[4] [2 2 10 10]"},
		"quoted numbers":     {files: files{"a.jsonl": `{"p":"2"}` + "\n" + `{"p":10}`, "b.jsonl": `{"p":1}` + "\n" + `{"p":"9.5"}`}, want: "p float64[4] [2 10 1 9.5]"},
		"labels that match":  {files: files{"a.jsonl": `{"label":" caf\u00e9"}` + "\n" + `{"label":"cafe\u0301"}`}, want: "label int64[2] [0 0]café"},
		"Python's numbers":   {files: files{"a.json": `{"x":NaN,"label":"NaN"}` + "\n" + `{"x":-Infinity,"label":"NaN"}`, "config.json": "{\n}"}, want: "x float64[2] [NaN -Inf]; label int64[2] [0 0]NaN"},
		"a null list":        {files: files{"a.jsonl": `{"e":null}` + "\n" + `{"e":[1,null]}` + "\n" + `{"e":[3,4]}`}, want: "e float64[3 2] [NaN NaN 1 NaN 3 4]"},
		"a shard of nulls":   {files: files{"a.jsonl": `{"e":null}`, "b.jsonl": `{"e":[1.5,2]}`, "c.jsonl": "{}"}, want: "e float64[3 2] [NaN NaN 1.5 2 NaN NaN]"},
		"an empty shard":     {files: files{"a.csv": "", "b.csv": "x\n1\n", "_SUCCESS": ""}, want: "x int64[1] [1]"},
		"pandas' index":      {files: files{"a.csv": ",Unnamed: 0,x\n7,3,1\n2,5,2\n"}, want: "x int64[2] [1 2]"},
		"the index by name":  {files: files{"a.csv": ",x\n7,1\n2,2\n"}, opts: options{dataset.Columns("column_1")}, want: "column_1 int64[2] [7 2]"},
		"a header of llm.c":  {files: files{"a.bin": withHeader}, opts: options{dataset.TokenWindows(tensor.Uint16, 2, 2)}, want: "tokens uint16[1 2] [5 6]"},

		"several splits":    {files: splitFiles, want: "error: the splits train, validation, which"},
		"splits in a glob":  {files: splitFiles, pattern: "*.csv", want: "error: the splits train, validation, which"},
		"a split and more":  {files: files{"data.csv": "x\n1\n", "test.csv": "x\n2\n"}, want: "error: files of no split such as data.csv"},
		"an unknown split":  {files: splitFiles, opts: options{dataset.FromSplit("test")}, want: "error: it holds train, validation"},
		"a Delta table":     {files: files{"d=1/a.csv": "x\n1\n", "_delta_log/0.json": "{}"}, pattern: "d=1", want: "error: a Delta table"},
		"an Iceberg table":  {files: files{"data/a.csv": "x\n1\n", "metadata/v1.metadata.json": "{}"}, want: "error: an Iceberg table"},
		"a JSON document":   {files: files{"a.json": `[{"x":1}]`}, want: "error: one object a line"},
		"a second header":   {files: files{"a.csv": "a,a,b,b\n10,90,10,90\n0.5,1.5,2.5,3.5\n4.5,5.5,6.5,7.5\n"}, want: "error: line 2 may be a second row of names"},
		"another token":     {files: files{"a.bin": withHeader}, opts: options{dataset.TokenWindows(tensor.Uint32, 1, 1)}, want: "error: header says that the tokens are uint16"},
		"a pinned integer":  {files: holed, opts: options{dataset.Pin("x", tensor.Int32)}, want: `error: b.csv: row 1, column "x"`},
		"an unknown label":  {files: files{"a.csv": "kind,x\nemu,1\n"}, opts: options{dataset.Labels("kind", "cat")}, want: `error: "emu" is none of the classes`},
		"an unknown column": {files: holed, opts: options{dataset.Columns("z")}, want: `error: no such column: "z"`},
		"a missing column":  {files: files{"a.csv": "x,y\n1,2\n", "b.csv": "x\n1\n"}, opts: options{dataset.Columns("y")}, want: "error: b.csv does not have it"},
		"two kinds":         {files: files{"a.csv": "x\n1\n", "b.jsonl": "{}"}, want: "error: choose with a glob"},
		"no match":          {files: holed, pattern: "*.npy", want: "error: no file matches"},
		"no shards":         {files: files{"cat/1.png": ""}, want: "error: images.Decode"},
		"a cut line":        {files: files{"a.jsonl": "{\"x\":1}\n{\"x\":"}, want: "error: a.jsonl: line 2 is not one JSON object"},
		"a long line":       {files: files{"a.jsonl": strings.Repeat(" ", 64<<20) + "{}"}, want: "error: line 1 is longer than the limit"},
		"mixed values":      {files: files{"a.jsonl": "{\"x\":1}\n{\"x\":[1]}"}, want: "error: line 2: [1] is not"},
		"half a token":      {files: files{"a.bin": "abc"}, opts: options{dataset.TokenWindows(tensor.Uint16, 1, 1)}, want: "error: a.bin: its 3 bytes"},
		"too few tokens":    {files: files{"a.bin": "abc"}, opts: options{dataset.TokenWindows(tensor.Uint8, 4, 1)}, want: "error: has 3 tokens"},
	} {
		got, err := describeSource(t.Context(), filepath.Join(writeFolder(t, c.files), c.pattern), c.opts...)
		if says, fails := strings.CutPrefix(c.want, "error: "); fails && !strings.Contains(fmt.Sprint(err), says) || !fails && got != c.want {
			t.Errorf("%s:\n got %s, %v\nwant %s", name, got, err, c.want)
		}
	}
}

func TestEachBatchIsPaddedToItsOwnLongest(t *testing.T) {
	src := must(dataset.OpenSource(t.Context(), writeFile(t, "a.jsonl", []byte(`{"t":[1,2,3,4]}`+"\n"+`{"t":[5]}`+"\n"+`{"t":[6,7,8]}`+"\n"+`{"t":[9,10]}`))))
	defer src.Close()
	loader := must(dataset.NewLoader(src, dataset.BatchSize(2), dataset.Order(dataset.Bucketed(must(dataset.Lengths(src, "t")), 2))))
	for range 3 {
		sums := map[string]float64{}
		for _, batch := range collect(t, loader) {
			for _, value := range floats(batch.Field("t")) {
				sums[batch.Field("t").String()] += value
			}
		}
		if want := map[string]float64{"int64[2 2]": 24, "int64[2 4]": 31}; !cmp.Equal(sums, want) {
			t.Errorf("got batches that sum to %v, want %v", sums, want)
		}
	}
}

func TestBadSamplesAreSkippedUpToALimit(t *testing.T) {
	broken := errors.New("broken")
	bad := hooked{numbered(10, 6, 8), func(_ context.Context, i int) error { return map[int]error{2: broken, 3: broken, 7: broken}[i] }}
	load := func(ds dataset.Dataset, limit int) *dataset.Loader {
		return must(dataset.NewLoader(ds, augmented(dataset.Order(dataset.Sequential()), dataset.BatchSize(2), dataset.Workers(2), dataset.SkipBad(limit))...))
	}
	loader, whole := load(bad, 3), load(bad.Dataset, 0)
	for range 2 {
		got, want := map[int][]float64{}, map[int][]float64{}
		takeBatches(t, loader, -1, got)
		takeBatches(t, whole, -1, want)
		for _, skipped := range loader.Skipped() {
			delete(want, skipped.Index)
			wantError(t, skipped, broken)
		}
		if diff := cmp.Diff(want, got); diff != "" || len(got) != 7 {
			t.Errorf("%d samples\n%s", len(got), diff)
		}
	}
	var last error
	for _, last = range load(bad, 2).Batches(t.Context()) {
	}
	wantError(t, last, broken, "limit of 2", "7")
}

func TestUseAfterCloseIsAnError(t *testing.T) {
	file, src := open(t, "testdata/float32.npy"), must(dataset.OpenSource(t.Context(), "testdata/float32.npy"))
	whole := must(file.Dataset())
	for _, ds := range []dataset.Dataset{whole, must(dataset.Concat(whole, whole)), must(dataset.Subset(src, []int{0}))} {
		loader := must(dataset.NewLoader(ds, dataset.SkipBad(9)))
		defer func() {
			var last error
			for _, last = range loader.Batches(t.Context()) {
			}
			wantError(t, last, fs.ErrClosed)
			wantError(t, ds.Read(t.Context(), 0, []tensor.Tensor{ramp(tensor.Float32, 3, 4)}), fs.ErrClosed)
		}()
	}
	if err := errors.Join(file.Close(), src.Close()); err != nil {
		t.Error(err)
	}
}

func modelFolder(t testing.TB, index string) string {
	part := func(name string, value byte) string {
		header := `{"` + name + `":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}`
		return string([]byte{byte(len(header)), 0, 0, 0, 0, 0, 0, 0}) + header + string([]byte{value})
	}
	return filepath.Join(writeFolder(t, files{
		"outside.safetensors": part("a", 9), "m/1.safetensors": part("a", 1), "m/2.safetensors": part("b", 2), "m/model.safetensors.index.json": index,
	}), "m")
}

const modelIndex = `{"metadata":{"total_size":2},"weight_map":{"a":"1.safetensors","b":"2.safetensors"}}`

func TestAShardedModelOpensThroughItsIndex(t *testing.T) {
	dir := modelFolder(t, modelIndex)
	for _, path := range []string{dir, filepath.Join(dir, "model.safetensors.index.json")} {
		if f := open(t, path); len(f.Columns) != 2 || must(f.Tensor("a")).Bytes()[0] != 1 || must(f.Tensor("b")).Bytes()[0] != 2 {
			t.Errorf("%s: got %v", path, f.Columns)
		}
	}
	for file, says := range map[string]string{"../outside.safetensors": "outside its folder", "/outside.safetensors": "outside its folder", "2.safetensors": "does not have it"} {
		wantError(t, errorOf(dataset.Open(t.Context(), modelFolder(t, strings.Replace(modelIndex, "1.safetensors", file, 1)))), dataset.ErrCorrupt, says, `"a"`)
	}
	variant := filepath.Join(dir, "model.safetensors.index.fp16.json")
	must(0, os.Rename(filepath.Join(dir, "model.safetensors.index.json"), variant))
	if byName, byFolder := open(t, variant), open(t, dir); len(byName.Columns) != 2 || len(byFolder.Columns) != 2 {
		t.Errorf("a variant has %v and %v", byName.Columns, byFolder.Columns)
	}
	wantError(t, errorOf(dataset.Open(t.Context(), modelFolder(t, strings.Replace(modelIndex, "1.", "3.", 1)))), fs.ErrNotExist, "3.safetensors")
}

func FuzzModelIndex(f *testing.F) {
	f.Add(modelIndex)
	f.Add(`{"weight_map":{"a":"../outside.safetensors"}}`)
	f.Fuzz(func(t *testing.T, index string) {
		if file, err := dataset.Open(t.Context(), modelFolder(t, index)); err == nil {
			defer file.Close()
			if a, err := file.Tensor("a"); err == nil && a.Bytes()[0] != 1 {
				t.Error("a file outside the folder was read")
			}
		}
	})
}

func FuzzSource(f *testing.F) {
	f.Add([]byte(`{"x":1,"t":[1,2.5,null],"label":"a","b":true}`+"\n"+`{"t":[],"label":"b","x":null,"o":{}}`), uint8(0))
	f.Add([]byte("x,label\n1,a\n2,b\n"), uint8(1))
	f.Add([]byte("abcdefgh"), uint8(2))
	f.Fuzz(func(t *testing.T, data []byte, kind uint8) {
		opts := []dataset.SourceOption{{}, {}, dataset.TokenWindows(tensor.Uint16, 3, 2)}
		_, err := describeSource(t.Context(), writeFile(t, []string{"a.jsonl", "a.csv", "a.bin"}[kind%3], data), opts[kind%3])
		if err != nil && !errors.Is(err, dataset.ErrCorrupt) && !errors.Is(err, dataset.ErrUnsupported) && !errors.Is(err, dataset.ErrInvalid) {
			t.Errorf("an error of no kind: %v", err)
		}
	})
}
