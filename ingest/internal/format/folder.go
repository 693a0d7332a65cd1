package format

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// extensions are those of the files that are taken from a folder, compression aside. Spark and Hive may write none.
var extensions = append(strings.Fields(".csv .tsv .txt .dat .inter .json .jsonl .ndjson .parquet .parq .pq .xes .xlsx"), "")

// Expand returns the files that a path stands for: itself, or those under a folder, in order of name.
// others are a folder's files that do not seem to hold events.
func Expand(path string) (files, others []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil, nil // opening it gives the error
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		base, full := strings.ToLower(entry.Name()), filepath.Join(path, name)
		switch hidden := base[0] == '.' || base[0] == '_' && !strings.Contains(base, "=") || strings.HasPrefix(base, "~$"); {
		case base == "_delta_log" || base == ".hoodie" || strings.HasSuffix(base, ".metadata.json"):
			return errors.New("it is a Delta, Hudi or Iceberg table, whose folder also holds deleted rows: export it as Parquet")
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
		case slices.Contains(extensions, filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(base, ".gz"), ".zst"))):
			files = append(files, full)
		default:
			others = append(others, full)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = errors.New("the folder has no file of " + known)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return files, others, nil
}

// Partition returns the columns that a file's folders give it, as event=view does.
func Partition(path string) (columns row.Row) {
	for folder := range strings.SplitSeq(filepath.ToSlash(filepath.Dir(path)), "/") {
		if name, value, ok := strings.Cut(folder, "="); ok && name != "" {
			if unescaped, err := url.PathUnescape(value); err == nil {
				value = unescaped
			}
			if value == "__HIVE_DEFAULT_PARTITION__" {
				value = ""
			}
			columns.Set(name, row.TextCell(value))
		}
	}
	return columns
}
