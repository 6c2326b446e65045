package tit

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// maxNameLength leaves room, within the 255 bytes of a file's name, for what makes it unique.
const maxNameLength = 200

// names hands out paths that differ even where the file system ignores letter case.
type names map[string]int

// unique returns name or, if that is taken, name with a number.
func (n names) unique(name string) string {
	key := strings.ToLower(name)
	n[key]++
	if n[key] == 1 {
		return name
	}
	return n.unique(name + "-" + strconv.Itoa(n[key]))
}

// safeName makes a name for one file or folder out of any text.
func safeName(text string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, text)
	name = strings.ToValidUTF8(name[max(len(name)-maxNameLength, 0):], "")
	return cmp.Or(strings.TrimLeft(name, "._-"), "trace")
}

func jobFolders(jobs []*job) []string {
	folders, taken := make([]string, len(jobs)), names{}
	for i := 0; len(jobs) > 1 && i < len(jobs); i++ {
		folders[i] = taken.unique(safeName(jobs[i].Name))
	}
	return folders
}

// layOut returns the path in dir for each file of a trace, makes their folders, and writes the index if there is one.
func layOut(trace *tracing.Trace, dir string) ([]string, error) {
	files := trace.Contents().Files
	paths := []string{filepath.Join(dir, filepath.Base(files[0]))}
	if err := os.MkdirAll(dir, 0o777); err != nil || len(files) == 1 {
		return paths, err
	}
	var entries []string
	err := copyIndex(io.Discard, files, func(entry string) string {
		entries = append(entries, entry)
		return entry
	})
	if err != nil {
		return nil, err
	}
	destinations, newEntries := relocate(files, entries)
	made := dir
	for _, name := range destinations {
		paths = append(paths, filepath.Join(dir, name))
		if folder := filepath.Dir(paths[len(paths)-1]); folder != made {
			if err := os.MkdirAll(folder, 0o777); err != nil {
				return nil, err
			}
			made = folder
		}
	}
	return paths, rewriteFile(files[0], paths[0], new(syntax.Source), func(w io.Writer) (bool, error) {
		i := -1
		return slices.Equal(entries, newEntries), copyIndex(w, files, func(string) string {
			i++
			return newEntries[i]
		})
	})
}

// relocate returns where each file of an index goes, below the new index, and the entry that leads there.
func relocate(files, entries []string) (destinations, newEntries []string) {
	index, taken := files[0], names{}
	taken.unique(filepath.Base(index))
	folder, _ := filepath.Abs(filepath.Dir(index))
	for i, entry := range entries {
		found, _ := filepath.Abs(files[i+1])
		name, _ := filepath.Rel(folder, found)
		named, _ := filepath.Abs(entry)
		keep := !slices.Contains(strings.Split(filepath.ToSlash(entry), "/"), "..")
		switch {
		case keep && found == named && filepath.IsLocal(entry):
			// Anywhere else, the working directory would lead the new index to the source.
			name = filepath.Clean(entry)
		case !filepath.IsLocal(name):
			name = filepath.Join(safeName(filepath.Base(index))+"_files", safeName(filepath.Base(found)))
			keep = false
		case found == named:
			keep = false
		}
		if unique := taken.unique(name); !keep || unique != name {
			name = unique
			entry = asEntry(unique)
		}
		destinations = append(destinations, name)
		newEntries = append(newEntries, entry)
	}
	return destinations, newEntries
}

// asEntry keeps a name from being read as a comment or as an action.
func asEntry(name string) string {
	name = filepath.ToSlash(name)
	if name[0] == '#' || strings.ContainsAny(name, " \t") {
		return "./" + name
	}
	return name
}

// copyIndex writes the text of the index files[0] with each entry replaced.
func copyIndex(w io.Writer, files []string, replace func(entry string) string) error {
	var source syntax.Source
	if err := source.Open(files[0], false); err != nil {
		return err
	}
	defer source.Close()
	var buffer, out []byte
	for left := len(files) - 1; ; {
		chunk, err := source.Next(&buffer)
		switch {
		case errors.Is(err, io.EOF) && left == 0:
			return nil
		case errors.Is(err, io.EOF):
			return changedError(tracing.Position{File: files[0]})
		case err != nil:
			return readError(files[0], err)
		}
		out = out[:0]
		for text := chunk.Text; len(text) > 0; {
			line, rest := syntax.CutLine(text, chunk.HasCR)
			start := 0
			if !syntax.IsIdle(line) {
				left--
				if left < 0 {
					return changedError(tracing.Position{File: files[0]})
				}
				indent, entry := len(line)-len(syntax.TrimBlanks(line)), bytes.Trim(line, " \t")
				out = append(append(out, line[:indent]...), replace(string(entry))...)
				start = indent + len(entry)
			}
			out = append(out, text[start:len(text)-len(rest)]...)
			text = rest
		}
		if _, err := w.Write(out); err != nil {
			return err
		}
	}
}
