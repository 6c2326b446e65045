package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// resolve returns the absolute path, free of links, of a file that need not exist yet.
func resolve(name string) (string, error) {
	const maxLinks = 40
	return resolveWithin(name, maxLinks)
}

const separator = string(filepath.Separator)

// resolveWithin follows at most so many links that lead to nothing yet.
func resolveWithin(name string, links int) (string, error) {
	if links < 0 {
		return "", syscall.ELOOP
	}
	if !filepath.IsAbs(name) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// Not Join: ".." after a link is the parent of where the link leads.
		name = dir + separator + name
	}
	resolved, err := filepath.EvalSymlinks(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	dir, base := filepath.Split(strings.TrimRight(name, separator))
	if dir, err = resolveWithin(dir, links); err != nil {
		return "", err
	}
	resolved = filepath.Join(dir, base)
	if link, err := os.Readlink(resolved); err == nil {
		if !filepath.IsAbs(link) {
			link = dir + separator + link
		}
		return resolveWithin(link, links-1)
	}
	return resolved, nil
}

// replaceable says why a file must not be put at target, if there is a reason.
func (s *Set) replaceable(target string) error {
	info, err := os.Stat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return errIsFolder
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	}
	if err := s.inputs.spare(info); err != nil {
		return err
	}
	// A rename would not heed the file's own permissions.
	file, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// inputs knows the files that a run has read, under any of their names.
type inputs struct {
	paths []string
	// alike is made on first use, since a trace may have a million files and most targets are new.
	alike map[looks][]input
}

// looks is what all names of one file have in common, and few other files.
type looks struct{ size, modified int64 }

func looksOf(info fs.FileInfo) looks { return looks{info.Size(), info.ModTime().UnixNano()} }

type input struct {
	path string
	info fs.FileInfo
}

// spare returns an error if the file is an input.
func (in *inputs) spare(file fs.FileInfo) error {
	if in.alike == nil {
		in.alike = map[looks][]input{}
		for _, path := range in.paths {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				in.alike[looksOf(info)] = append(in.alike[looksOf(info)], input{path, info})
			}
		}
	}
	for _, candidate := range in.alike[looksOf(file)] {
		if os.SameFile(candidate.info, file) {
			return fmt.Errorf("it would replace the input %s; choose another place", candidate.path)
		}
	}
	return nil
}

// inherited returns the standard stream that is the given file, or nil.
func inherited(file fs.FileInfo) *os.File {
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && os.SameFile(info, file) {
			return stream
		}
	}
	return nil
}

// isStream reports whether a file is one that someone else holds open, and that must therefore stay.
func isStream(name string, info fs.FileInfo) bool {
	return !info.IsDir() && (!info.Mode().IsRegular() || inherited(info) != nil || strings.HasPrefix(name, "/dev/fd/"))
}

func isNull(file fs.FileInfo) bool {
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(null, file)
}

func (s *Set) addStream(ctx context.Context, o *output, info fs.FileInfo) (err error) {
	if err := s.inputs.spare(info); err != nil {
		return err
	}
	if !isNull(info) {
		for _, other := range s.outputs {
			if other.stream != nil && os.SameFile(other.stream, info) {
				return clashWith(other)
			}
		}
		o.file = inherited(info)
	}
	if o.file == nil {
		if o.file, err = openStream(ctx, o.name); err != nil {
			return err
		}
	}
	o.stream = info
	s.outputs = append(s.outputs, o)
	return nil
}

// openStream opens a device or a pipe. Both that and a write can block for ever, so ctx ends them.
func openStream(ctx context.Context, name string) (*os.File, error) {
	var file *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		file, err = os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
		if err == nil {
			context.AfterFunc(ctx, func() { file.Close() })
		}
		opened <- err
	}()
	select {
	case err := <-opened:
		return file, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
