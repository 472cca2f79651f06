package suites_test

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensorbench/tensorbench/benchmarks"
	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/dataset/images"
	"github.com/tensorbench/tensorbench/tensor"
)

// sourceEpoch is one shuffled epoch over size samples that write has put in a folder.
type sourceEpoch struct {
	write  func(save func(name string, data []byte), size int)
	option dataset.SourceOption
}

func (w sourceEpoch) Setup(tb testing.TB, size int) loaderInput {
	dir := tb.TempDir()
	w.write(func(name string, data []byte) {
		datasetMust(0, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
		datasetMust(0, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}, size)
	src := datasetMust(dataset.OpenSource(tb.Context(), dir, w.option))
	tb.Cleanup(func() { src.Close() })
	sampler := src.Shuffled()
	if lengths, err := dataset.Lengths(src, "tokens"); err == nil {
		sampler = dataset.Bucketed(lengths, 32)
	}
	return loaderInput{datasetMust(dataset.NewLoader(src, dataset.BatchSize(32), dataset.Order(sampler))), size}
}

func (sourceEpoch) Run(in loaderInput) (int, error) { return loaderEpoch{}.Run(in) }

// The bytes differ by source, and tensorbench data bench gives them.
func (sourceEpoch) BytesAccessed(int) int64 { return 0 }

func (sourceEpoch) FLOPs(int) int64 { return 0 }

func sourceOfImages(extension string, encode func(io.Writer, image.Image) error) sourceEpoch {
	return sourceEpoch{func(save func(string, []byte), size int) {
		picture, rng := image.NewRGBA(image.Rect(0, 0, 40, 40)), rand.New(rand.NewPCG(datasetSeed, 0))
		for i := range picture.Pix {
			picture.Pix[i] = byte(i/32+rng.IntN(16)) | byte(i%4/3*255)
		}
		var data bytes.Buffer
		datasetMust(0, encode(&data, picture))
		for i := range size {
			save(fmt.Sprintf("%d/%d.%s", i%4, i, extension), data.Bytes())
		}
	}, images.Decode(32, 32, 3)}
}

var sourceEpochs = map[string]sourceEpoch{
	"png":    sourceOfImages("png", png.Encode),
	"jpeg":   sourceOfImages("jpg", func(w io.Writer, picture image.Image) error { return jpeg.Encode(w, picture, nil) }),
	"tokens": {func(save func(string, []byte), size int) { save("train.bin", bytes.Repeat([]byte{1, 2}, 1024*size)) }, dataset.TokenWindows(tensor.Uint16, 1024, 1024)},
	"jsonl": {write: func(save func(string, []byte), size int) {
		var text []byte
		for i := range size {
			text = fmt.Appendf(text, `{"label":"%c","tokens":[%s1]}`+"\n", 'a'+i%4, strings.Repeat("50256,", i*37%500))
		}
		save("train.jsonl", text)
	}},
}

var sourceOptions = []benchmarks.Option{
	benchmarks.Sizes(256), loaderCheck,
	benchmarks.Variants("source", func(_ sourceEpoch, name string) sourceEpoch { return sourceEpochs[name] }, "png", "jpeg", "tokens", "jsonl"),
}

func BenchmarkLoaderSources(b *testing.B) { benchmarks.Run(b, sourceEpoch{}, sourceOptions...) }

func TestLoaderSources(t *testing.T) { benchmarks.Test(t, sourceEpoch{}, sourceOptions...) }
