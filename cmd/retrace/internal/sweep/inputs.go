package sweep

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Digest identifies contents.
type Digest string

func digestOf(parts ...any) Digest {
	const kept = 16 // bytes: enough that no two ever meet, and short enough for a file's name
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return Digest(hex.EncodeToString(sum[:kept]))
}

// A source is an input and the files that come with it. The zero value is a default, which has no file.
type source struct {
	// Name is the path as the user gave it, and Path the same made absolute.
	Name   string `json:"name"`
	Path   string `json:"path"`
	Digest Digest `json:"digest"`
}

// newSource identifies the files that were read for an input, in a reading that began at the given time.
func newSource(name string, files []string, began time.Time) (source, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return source{}, err
	}
	sums := make([]string, len(files))
	buffer := make([]byte, 1<<16)
	for i, file := range files {
		if sums[i], err = sumFile(file, began, buffer); err != nil {
			return source{}, err
		}
	}
	return source{validText(name), validText(path), digestOf(sums)}, nil
}

func sumFile(path string, began time.Time, buffer []byte) (string, error) {
	if err := checkRegular(path); err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	// Without the wrapper, the file would make a buffer of its own each time.
	if _, err := io.CopyBuffer(sum, struct{ io.Reader }{file}, buffer); err != nil {
		return "", err
	}
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	// The sum would vouch for other contents than were loaded. A date in the future is only a wrong clock.
	if info.ModTime().After(began) && !info.ModTime().After(time.Now()) {
		return "", fmt.Errorf("%s changed while it was being read; run the sweep again", path)
	}
	return string(sum.Sum(nil)), nil
}

// checkRegular refuses a missing file, and one that cannot be read a second time.
func checkRegular(path string) error {
	var pathError *fs.PathError
	switch info, err := os.Stat(path); {
	case errors.As(err, &pathError):
		return fmt.Errorf("cannot read %s: %w", path, pathError.Err)
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a file", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a pipe or a device, and a sweep reads its inputs more than once; save it as a file", path)
	}
	return nil
}

// validText gives a name as JSON and Parquet will keep it.
func validText(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

// A basis is what all rows of a dataset share.
type basis struct {
	Trace source `json:"trace"`
	// Reading is the flags that say how to read the trace.
	Reading string `json:"reading"`
	Version string `json:"version"`
}

// inputs are what a sweep read.
type inputs struct {
	basis
	Platforms []source `json:"platforms"`
	Hostfiles []source `json:"hostfiles"`
}

// adopt returns the row under the names that these inputs give to its files.
// If the row must not stand beside theirs, it says what has changed instead.
func (in inputs) adopt(row Row) (adopted Row, change string) {
	switch {
	case row.Trace.Digest != in.Trace.Digest && row.Trace.Path != in.Trace.Path:
		return row, fmt.Sprintf("the trace is no longer %s", row.Trace.Name)
	case row.Trace.Digest != in.Trace.Digest:
		return row, fmt.Sprintf("the trace %s has changed", in.Trace.Name)
	case row.Reading != in.Reading:
		return row, "the trace is read with other flags"
	case row.Version != in.Version:
		return row, fmt.Sprintf("retrace is no longer version %s", row.Version)
	}
	row.Trace = in.Trace
	var ok bool
	if row.Platform, ok = current(row.Platform, in.Platforms); !ok {
		return row, fmt.Sprintf("the platform %s has changed", row.Platform.Name)
	}
	if row.Hostfile, ok = current(row.Hostfile, in.Hostfiles); !ok {
		return row, fmt.Sprintf("the hostfile %s has changed", row.Hostfile.Name)
	}
	return row, ""
}

// current finds an earlier source among today's. It is not ok if its name now stands for other contents.
func current(earlier source, today []source) (s source, ok bool) {
	if i := slices.IndexFunc(today, func(s source) bool { return s.Digest == earlier.Digest }); i >= 0 {
		return today[i], true
	}
	return earlier, !slices.ContainsFunc(today, func(s source) bool { return s.Name == earlier.Name || s.Path == earlier.Path })
}
