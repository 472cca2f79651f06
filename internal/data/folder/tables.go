package folder

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tensorbench/tensorbench/internal/data/format"
)

// Partition is a column whose value stands in a folder's name, as Hive writes it: year=2024. An empty value is null.
type Partition struct{ Column, Value string }

// Partitions returns those of a file.
func Partitions(name string) (partitions []Partition) {
	for _, dir := range foldersOf(name) {
		column, value, ok := strings.Cut(dir, "=")
		if !ok || column == "" || column == splitColumn {
			continue
		}
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		if value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL" {
			value = ""
		}
		partitions = append(partitions, Partition{column, value})
	}
	return partitions
}

// CheckPlain refuses files that belong to a table with a log. Only the log says which of them are deleted.
func (l *Listing) CheckPlain(names []string) error {
	root, err := filepath.Abs(l.Root)
	if err != nil {
		return err
	}
	// The user may have named a partition, or Iceberg's folder of data.
	dirs := []string{root}
	for dir := root; filepath.Base(dir) == "data" || strings.Contains(filepath.Base(dir), "="); {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	seen := map[string]bool{".": true}
	for _, name := range names {
		for dir := path.Dir(name); !seen[dir]; dir = path.Dir(dir) {
			seen[dir], dirs = true, append(dirs, l.Path(dir))
		}
	}
	for _, dir := range dirs {
		if kind, log := logIn(dir); kind != "" {
			return format.Unsupportedf("it is %s table, whose log, %s, says which files are deleted; export the table as plain Parquet", kind, filepath.Join(dir, log))
		}
	}
	return nil
}

func logIn(dir string) (kind, log string) {
	for kind, log := range map[string]string{"a Delta": "_delta_log", "a Hudi": ".hoodie"} {
		if _, err := os.Stat(filepath.Join(dir, log)); err == nil {
			return kind, log
		}
	}
	entries, _ := os.ReadDir(filepath.Join(dir, "metadata")) // most folders have none
	for _, entry := range entries {
		if strings.Contains(entry.Name(), ".metadata.json") {
			return "an Iceberg", "metadata"
		}
	}
	return "", ""
}
