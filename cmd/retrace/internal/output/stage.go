// Package output makes the outputs of a run appear whole or not at all.
//
// Each output is written in a hidden folder beside its target. [Set.Commit]
// moves them all into place, and [Set.Discard] leaves things as they were.
package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Set is the outputs of one run. It is for one goroutine.
type Set struct {
	inputs  inputs
	outputs []*output
}

// An output is one file or folder of a [Set].
type output struct {
	// name is the path as the user gave it, and target the same made absolute and free of links.
	name, target string
	folder       bool
	// work is the hidden folder. It is empty for a stream, which is written in place.
	work string
	// file is nil for a folder, and once closed.
	file *os.File
	// stream identifies a device, a pipe or an inherited descriptor.
	stream fs.FileInfo
	// outdated names files in the target of a folder, which go even if it brings no new ones.
	outdated []string
}

// staged returns where the output is while it is being written.
func (o *output) staged() string { return filepath.Join(o.work, "new") }

// New returns an empty set, whose outputs will never replace one of the given files.
func New(inputFiles ...string) *Set { return &Set{inputs: inputs{paths: inputFiles}} }

// File adds a file and returns its unbuffered writer. A device or a pipe is
// written in place; ctx ends the wait for a pipe's reader.
func (s *Set) File(ctx context.Context, name string) (io.Writer, error) {
	o := &output{name: name}
	if err := s.addFile(ctx, o); err != nil {
		return nil, cannotWrite(name, err)
	}
	return o.file, nil
}

func (s *Set) addFile(ctx context.Context, o *output) (err error) {
	if strings.HasSuffix(o.name, separator) {
		return errIsFolder
	}
	if info, err := os.Stat(o.name); err == nil && isStream(o.name, info) {
		return s.addStream(ctx, o, info)
	}
	if o.target, err = resolve(o.name); err != nil {
		return err
	}
	if err := s.replaceable(o.target); err != nil {
		return err
	}
	if err := s.add(o); err != nil {
		return err
	}
	o.file, err = os.Create(o.staged())
	return err
}

// Dir adds a folder, and returns an empty one to fill in its stead. On
// [Set.Commit] its files join those that the target already holds. Any files
// that are known to come may be listed, so that a clash shows before the work.
func (s *Set) Dir(name string, files ...string) (string, error) {
	o := &output{name: name, folder: true}
	if err := s.addDir(o); err != nil {
		return "", cannotWrite(name, err)
	}
	for _, file := range files {
		if err := s.replaceable(filepath.Join(o.target, file)); err != nil {
			return "", cannotWrite(filepath.Join(name, file), err)
		}
	}
	return o.staged(), nil
}

// Supersede makes [Set.Commit] remove some files of an earlier run from the folder for which [Set.Dir] returned dir.
func (s *Set) Supersede(dir string, files []string) {
	for _, o := range s.outputs {
		if o.folder && o.staged() == dir {
			o.outdated = files
		}
	}
}

func (s *Set) addDir(o *output) (err error) {
	if o.target, err = resolve(o.name); err != nil {
		return err
	}
	if info, err := os.Stat(o.target); err == nil && !info.IsDir() {
		return errNotFolder
	}
	if err := s.add(o); err != nil {
		return err
	}
	return os.Mkdir(o.staged(), 0o777)
}

// add gives o its hidden folder. That goes in the nearest folder that exists,
// which is on the target's file system and proves that it can be written.
func (s *Set) add(o *output) (err error) {
	for _, other := range s.outputs {
		if other.stream == nil && (other.blocks(o) || o.blocks(other)) {
			return clashWith(other)
		}
	}
	near := o.target
	for info, err := os.Stat(near); err != nil || !info.IsDir(); info, err = os.Stat(near) {
		if near == filepath.Dir(near) {
			return err
		}
		near = filepath.Dir(near)
	}
	if o.work, err = os.MkdirTemp(near, ".retrace-"); err != nil {
		return err
	}
	s.outputs = append(s.outputs, o)
	return nil
}

// blocks reports whether o is a file at the target of other, or at a folder above it.
func (o *output) blocks(other *output) bool {
	return !o.folder && strings.HasPrefix(other.target+separator, o.target+separator)
}

// Discard removes whatever is not committed. Call it in any case, once nothing writes any more.
func (s *Set) Discard() {
	for _, o := range s.outputs {
		_ = o.close() // what it held is being thrown away
		if o.work != "" {
			_ = os.RemoveAll(o.work)
		}
	}
	s.outputs = nil
}

func (o *output) close() error {
	file := o.file
	o.file = nil
	if file == nil || file == os.Stdout || file == os.Stderr {
		return nil
	}
	return file.Close()
}

// Reword returns err with the hidden paths in its text replaced by those that
// the user knows. Call it before [Set.Discard].
func (s *Set) Reword(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, o := range s.outputs {
		if o.work != "" {
			text = strings.ReplaceAll(text, o.staged(), filepath.Clean(o.name))
		}
	}
	return &reworded{text, err}
}

type reworded struct {
	text string
	err  error
}

func (r *reworded) Error() string { return r.text }
func (r *reworded) Unwrap() error { return r.err }

var (
	errIsFolder  = errors.New("it is a folder, and this output is a file")
	errNotFolder = errors.New("it is not a folder")
)

func clashWith(other *output) error {
	return fmt.Errorf("the output %s goes there too; give each its own name", other.name)
}

// cannotWrite words a failure, without the system call and the hidden path of err.
func cannotWrite(name string, err error) error {
	var pathError *fs.PathError
	var linkError *os.LinkError
	if errors.As(err, &pathError) {
		err = pathError.Err
	} else if errors.As(err, &linkError) {
		err = linkError.Err
	}
	return fmt.Errorf("cannot write %s: %w", name, err)
}
