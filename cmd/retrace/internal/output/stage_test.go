package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// A tree maps paths to contents. A folder's path ends in a slash, and a link's content starts with "->".
type tree map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (files tree) write(t *testing.T, dir string) {
	t.Helper()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o777))
		if link, ok := strings.CutPrefix(content, "->"); ok {
			must(t, os.Symlink(link, filepath.Join(dir, name)))
		} else if !strings.HasSuffix(name, "/") {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
		}
	}
}

// here returns the files, links and empty folders of the working folder.
func here(t *testing.T) tree {
	files := tree{}
	must(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if link, err := os.Readlink(path); err == nil {
			files[path] = "->" + link
		} else if content, err := os.ReadFile(path); err == nil {
			files[path] = string(content)
		} else if inside, _ := os.ReadDir(path); len(inside) == 0 && path != "." {
			files[path+"/"] = ""
		}
		return err
	}))
	return files
}

// A wish is one output: a folder with the given files, or without them a file that holds "new".
type wish struct {
	name  string
	files tree
}

func stageAll(t *testing.T, set *Set, wishes []wish) error {
	for _, w := range wishes {
		if w.files != nil {
			dir, err := set.Dir(w.name)
			if err != nil {
				return err
			}
			w.files.write(t, dir)
		} else if file, err := set.File(t.Context(), w.name); err != nil {
			return err
		} else if _, err := io.WriteString(file, "new"); err != nil {
			return err
		}
	}
	return nil
}

func TestCommit(t *testing.T) {
	cases := map[string]struct {
		before tree
		wishes []wish
		// after holds what is new or changed. With a fault, nothing may be.
		after tree
		fault string
	}{
		"parents are made":        {wishes: []wish{{"a/b/f", nil}, {"a/c/d", tree{"x/y": "1"}}}, after: tree{"a/b/f": "new", "a/c/d/x/y": "1"}},
		"a file is replaced":      {before: tree{"f": "old"}, wishes: []wish{{"f", nil}}, after: tree{"f": "new"}},
		"folders are merged":      {before: tree{"d/x/y": "old", "d/x/mine": "kept"}, wishes: []wish{{"d/", tree{"x/y": "1", "z": "2"}}}, after: tree{"d/x/y": "1", "d/z": "2"}},
		"outputs share a folder":  {wishes: []wish{{"d/f", nil}, {"d", tree{"a": "1"}}, {"d", tree{"b": "2"}}}, after: tree{"d/f": "new", "d/a": "1", "d/b": "2"}},
		"beside an input":         {before: tree{"in": "input"}, wishes: []wish{{".", tree{"a": "1"}}}, after: tree{"a": "1"}},
		"a link is written to":    {before: tree{"l": "->d/f", "d/f": "old"}, wishes: []wish{{"l", nil}}, after: tree{"d/f": "new"}},
		"a link to nothing yet":   {before: tree{"l": "->d/f"}, wishes: []wish{{"l", nil}}, after: tree{"d/f": "new"}},
		"a link in a folder goes": {before: tree{"d/a": "->../mine", "mine": "kept"}, wishes: []wish{{"d", tree{"a": "1"}}}, after: tree{"d/a": "1"}},
		"dots after a link":       {before: tree{"l": "->d/e", "d/e/": ""}, wishes: []wish{{"l/../f", nil}}, after: tree{"d/f": "new"}},

		"an input":               {before: tree{"in": "input"}, wishes: []wish{{"./in", nil}}, fault: "replace the input in"},
		"a link to an input":     {before: tree{"in": "input", "l": "->in"}, wishes: []wish{{"l", nil}}, fault: "replace the input in"},
		"an input that is link":  {before: tree{"in": "->f", "f": "input"}, wishes: []wish{{"f", nil}}, fault: "replace the input in"},
		"an input in a folder":   {before: tree{"in": "input", "l": "->."}, wishes: []wish{{"f", nil}, {"l", tree{"a": "1", "in": "2"}}}, fault: "l/in: it would replace the input"},
		"one name twice":         {wishes: []wish{{"f", nil}, {"d/../f", nil}}, fault: "the output f goes there too"},
		"under another file":     {wishes: []wish{{"f", nil}, {"f/d", tree{}}}, fault: "the output f goes there too"},
		"in another folder":      {wishes: []wish{{"d", tree{"a": "1"}}, {"d/a", nil}}, fault: "the output d goes there too"},
		"under a folder's file":  {wishes: []wish{{"d/a/f", nil}, {"d", tree{"a": "1"}}}, fault: "d/a/f goes there too"},
		"a file on a folder":     {before: tree{"d/a": "kept"}, wishes: []wish{{"d", nil}}, fault: "it is a folder"},
		"a file named as folder": {wishes: []wish{{"d/", nil}}, fault: "it is a folder"},
		"a folder on a file":     {before: tree{"f": "kept"}, wishes: []wish{{"f", tree{}}}, fault: "it is not a folder"},
		"a file as a parent":     {before: tree{"f": "kept"}, wishes: []wish{{"f/g", nil}}, fault: "not a directory"},
		"a link out of a folder": {before: tree{"d/x": "->../e", "e/": ""}, wishes: []wish{{"d", tree{"x/y": "1"}}}, fault: "lead out of"},
		"a loop of links":        {before: tree{"l": "->none/../l"}, wishes: []wish{{"l", nil}}, fault: "links"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			c.before.write(t, ".")
			set := New("in")
			err := stageAll(t, set, c.wishes)
			if err == nil {
				err = set.Commit(t.Context())
			}
			set.Discard()
			if (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) {
				t.Errorf("got the error %v, want %q", err, c.fault)
			}
			want := tree{}
			maps.Copy(want, c.before)
			maps.Copy(want, c.after)
			if got := here(t); !maps.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestFailureKeepsEarlierOutputs(t *testing.T) {
	before := tree{"f": "old", "d/a": "old"}
	wishes := []wish{{"f", nil}, {"d", tree{"a": "1", "b": "2"}}, {"x/y/z", nil}, {"late/f", nil}}
	for name, sabotage := range map[string]func(cancel func()){
		"interrupted": func(cancel func()) { cancel() },
		// A link to nothing looks free until a file is moved under it, when the other outputs are in place.
		"the last move fails": func(func()) { must(t, os.Symlink("nowhere", "late")) },
	} {
		t.Chdir(t.TempDir())
		before.write(t, ".")
		ctx, cancel := context.WithCancel(t.Context())
		set := New()
		must(t, stageAll(t, set, wishes))
		sabotage(cancel)
		if err := set.Commit(ctx); err == nil {
			t.Errorf("%s: Commit succeeds", name)
		}
		set.Discard()
		cancel()
		got := here(t)
		if delete(got, "late"); !maps.Equal(got, before) {
			t.Errorf("%s: got %v, want %v", name, got, before)
		}
	}
}

func TestPermissions(t *testing.T) {
	t.Chdir(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o027))
	must(t, os.WriteFile("private", nil, 0o600))
	set := New()
	defer set.Discard()
	must(t, stageAll(t, set, []wish{{"private", nil}, {"p/f", nil}, {"d", tree{}}}))
	must(t, set.Commit(t.Context()))
	for name, want := range map[string]fs.FileMode{"private": 0o600, "p": 0o750, "p/f": 0o640, "d": 0o750} {
		info, err := os.Stat(name)
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", name, got, want)
		}
	}
}

func TestPipeIsWrittenNotReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, syscall.Mkfifo("pipe", 0o666))
	read := make(chan string)
	go func() {
		content, _ := os.ReadFile("pipe")
		read <- string(content)
	}()
	set := New()
	defer set.Discard()
	must(t, stageAll(t, set, []wish{{"pipe", nil}}))
	must(t, set.Commit(t.Context()))
	if got := <-read; got != "new" {
		t.Errorf("the reader got %q", got)
	}
	if info, err := os.Stat("pipe"); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		t.Errorf("the pipe is gone: %v, %v", info, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := New().File(ctx, "pipe"); !errors.Is(err, context.Canceled) {
		t.Errorf("waiting for a reader gives %v after an interrupt", err)
	}
}

func TestRewordHidesTheHiddenFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	set := New()
	defer set.Discard()
	dir, err := set.Dir("tables/")
	must(t, err)
	_, err = os.Open(filepath.Join(dir, "a"))
	if err = set.Reword(err); !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "open tables/a: ") {
		t.Errorf("got %v", err)
	}
}
