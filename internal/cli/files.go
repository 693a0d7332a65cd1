package cli

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nextwhen/nextwhen/model/families"
)

// writeFile gives write a buffered file, which takes the place of path only once
// it is whole: a failure or a crash leaves what was there. "-" is standard output.
func (a *app) writeFile(path string, write func(io.Writer) error) error {
	if path == "-" {
		return buffered(a.stdout, write)
	}
	if err := replaceFile(path, write); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func replaceFile(path string, write func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			// A device or a pipe, such as /dev/null, is written to and not replaced.
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return withoutPath(err)
			}
			return errors.Join(buffered(file, write), file.Close())
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		mode = info.Mode().Perm()
	}
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".nextwhen-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return withoutPath(err)
	}
	defer os.Remove(file.Name())
	if err := errors.Join(buffered(file, write), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 1<<16)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// openModel reads a model file, and adds its attributes to the fields that are read from events. "-" is standard input.
func (a *app) openModel(path string) (*families.Snapshot, error) {
	source := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	content, err := io.ReadAll(io.LimitReader(source, families.MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	snapshot, err := families.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, f := range snapshot.Schema {
		a.config.Input.Options.Remember(f.Name, f.Kind, f.Categories...)
	}
	return snapshot, nil
}

// openWatching reads a model file that must answer the watches of the settings.
func (a *app) openWatching(path string) (*families.Snapshot, error) {
	snapshot, err := a.openModel(path)
	if err != nil {
		return nil, err
	}
	return snapshot, snapshot.CheckQuery(a.config.Query)
}

// writeModel writes a model file. "-" is standard output.
func (a *app) writeModel(path string, snapshot *families.Snapshot) error {
	content, err := snapshot.Encode()
	if err != nil {
		return err
	}
	return a.writeFile(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
