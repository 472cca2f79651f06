package loading

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tensorbench/tensorbench/dataset"
	"github.com/tensorbench/tensorbench/internal/data/folder"
)

// findLimit times one core three ways: reading the files' bytes alone, loading without transforms, and loading with them.
// Reading goes first, while the system may not have cached the files yet.
func (b *Bench) findLimit(ctx context.Context, r *Report, src *dataset.Source, length time.Duration) error {
	b.Progress("timing reading, decoding and transforming")
	files, decodes := filesOf(ctx, src)
	reading, err := readingTime(ctx, files, length)
	if err != nil {
		return err
	}
	var each [2]float64
	setting := Setting{BatchSize: r.Runs[len(r.Runs)/2].BatchSize}
	for i, transform := range []bool{false, true} {
		if transform && len(options(src, setting, true)) == len(options(src, setting, false)) {
			each[1] = each[0]
			break
		}
		p, err := pull(ctx, src, options(src, setting, transform), 0, length)
		if err != nil {
			return err
		}
		each[i] = 1 / p.rate()
	}
	r.Stages = Stages{Reading: reading / float64(r.Samples), Transforming: max(each[1]-each[0], 0)}
	if decodes {
		r.Stages.Decoding = max(each[0]-r.Stages.Reading, 0)
	} else {
		r.Stages.Reading = each[0] // what is mapped or in memory is only copied
	}
	switch s := r.Stages; max(s.Reading, s.Decoding, s.Transforming) {
	case s.Reading:
		r.Limit = "reading"
	case s.Decoding:
		r.Limit = "decoding"
	default:
		r.Limit = "transforming"
	}
	return nil
}

// filesOf returns the files that hold the samples, and whether the loader decodes them. Tables of text are parsed when they are opened.
func filesOf(ctx context.Context, src *dataset.Source) (files []string, decodes bool) {
	dir := src.Files[0]
	if strings.HasPrefix(strings.ToLower(filepath.Base(dir)), "metadata.") {
		dir = filepath.Dir(dir)
	}
	list, err := folder.List(ctx, dir)
	if err != nil || list.Chosen {
		return src.Files, slices.Contains([]string{".parquet", ".parq", ".pq"}, strings.ToLower(filepath.Ext(src.Files[0])))
	}
	splits := folder.SplitsOfImages(list.Files)
	for _, name := range list.Files {
		if splits.Of == nil || splits.Of(name) == src.Split {
			files = append(files, list.Path(name))
		}
	}
	return files, true
}

// readingTime returns the seconds that reading all files would take, going by those that fit in the time.
func readingTime(ctx context.Context, files []string, length time.Duration) (float64, error) {
	buffer, began, done := make([]byte, 1<<20), time.Now(), 0.0
	for _, i := range rand.Perm(len(files)) {
		share, _ := readUntil(files[i], buffer, began.Add(length)) // the loader names a file that cannot be read
		if done += share; ctx.Err() != nil || time.Since(began) > length {
			break
		}
	}
	if done == 0 {
		return 0, ctx.Err()
	}
	return time.Since(began).Seconds() / done * float64(len(files)), ctx.Err()
}

// readUntil returns the share of the file that it has read.
func readUntil(path string, buffer []byte, deadline time.Time) (float64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	for total := 0; ; {
		n, err := file.Read(buffer)
		if total += n; errors.Is(err, io.EOF) {
			return 1, nil
		} else if err != nil {
			return 0, err
		}
		if n == len(buffer) && time.Now().After(deadline) {
			size, err := file.Seek(0, io.SeekEnd)
			return float64(total) / float64(max(size, 1)), err
		}
	}
}
