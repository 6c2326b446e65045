package output

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Commit puts every output in place or, on an error, none. It gives up if ctx
// has ended before the first one moves.
func (s *Set) Commit(ctx context.Context) error {
	taken := map[string]claim{}
	for _, o := range s.outputs {
		if err := o.close(); err != nil {
			return cannotWrite(o.name, err)
		}
		if err := s.check(o, taken); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	var m mover
	for _, o := range s.outputs {
		if o.stream != nil {
			continue
		}
		err := m.makeFolder(filepath.Dir(o.target))
		if err == nil {
			err = m.removeOutdated(o, taken)
		}
		if err == nil {
			err = m.merge(o.staged(), o.target, o.work)
		}
		if err != nil {
			m.undoAll()
			return cannotWrite(o.name, err)
		}
	}
	return nil
}

// A claim says which output has a file or a folder for a path.
type claim struct {
	owner  *output
	folder bool
}

// check makes sure that nothing of o would land on an input or on another output.
func (s *Set) check(o *output, taken map[string]claim) error {
	if o.stream != nil {
		return nil
	}
	for dir := o.target; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if other, clash := taken[dir]; clash && !other.folder {
			return cannotWrite(o.name, clashWith(other.owner))
		}
		taken[dir] = claim{o, true}
	}
	return filepath.WalkDir(o.staged(), func(path string, entry fs.DirEntry, err error) error {
		within := path[len(o.staged()):]
		target := filepath.Join(o.target, within)
		switch other, clash := taken[target]; {
		case err != nil:
		case clash && (!other.folder || !entry.IsDir()):
			err = clashWith(other.owner)
		case entry.IsDir():
			err = enterable(target)
		default:
			err = s.replaceable(target)
		}
		if err != nil {
			return cannotWrite(filepath.Join(o.name, within), err)
		}
		taken[target] = claim{o, entry.IsDir()}
		return nil
	})
}

// enterable says why files must not be put under target, if there is a reason.
func enterable(target string) error {
	switch info, err := os.Lstat(target); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		return errors.New("it is a link, which could lead out of the output's folder")
	case !info.IsDir():
		return errNotFolder
	}
	return nil
}

// A mover changes the file system in steps that it can take back.
type mover struct{ undo []func() error }

func (m *mover) undoAll() {
	for _, undo := range slices.Backward(m.undo) {
		_ = undo() // the others are still worth trying
	}
}

func (m *mover) makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := m.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	switch err := os.Mkdir(path, 0o777); {
	case err == nil:
		m.undo = append(m.undo, func() error { return os.Remove(path) })
	case !errors.Is(err, fs.ErrExist): // another run may have just made it
		return err
	}
	return nil
}

func (m *mover) rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	m.undo = append(m.undo, func() error { return os.Rename(to, from) })
	return nil
}

// removeOutdated moves away the outdated files of o that no output replaces.
func (m *mover) removeOutdated(o *output, taken map[string]claim) error {
	for _, name := range o.outdated {
		path := filepath.Join(o.target, name)
		if _, replaced := taken[path]; replaced {
			continue
		}
		if err := m.putAway(path, o.work); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// putAway moves a file to the folder attic.
func (m *mover) putAway(path, attic string) error {
	return m.rename(path, filepath.Join(attic, strconv.Itoa(len(m.undo))))
}

// merge moves a file or a folder to its place. Earlier files go to the folder attic.
func (m *mover) merge(from, to, attic string) error {
	earlier, err := os.Lstat(to)
	if errors.Is(err, fs.ErrNotExist) {
		return m.rename(from, to)
	} else if err != nil {
		return err
	}
	if !earlier.IsDir() {
		return m.replace(from, to, earlier, attic)
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := m.merge(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), attic); err != nil {
			return err
		}
	}
	return nil
}

func (m *mover) replace(from, to string, earlier fs.FileInfo, attic string) error {
	if info, err := os.Lstat(from); err != nil {
		return err
	} else if info.IsDir() {
		return errNotFolder
	}
	if earlier.Mode().IsRegular() {
		_ = os.Chmod(from, earlier.Mode().Perm()) // some file systems have no permissions
	}
	if err := m.putAway(to, attic); err != nil {
		return err
	}
	return m.rename(from, to)
}
