package transcript

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/retrace-mpi/retrace/tracing"
)

const indexName = "trace.txt"

// A Folder is where the ranks of a job put their files.
type Folder struct {
	Path string
	// Plain asks for text in place of zstd.
	Plain bool
}

// IsFile reports whether a recording has a file of this name.
func IsFile(name string) bool {
	isRank, _ := regexp.MatchString(`^rank-[0-9]+\.txt(\.zst)?$`, name)
	return isRank || name == indexName
}

func (f Folder) nameOf(rank tracing.Rank) string {
	if f.Plain {
		return fmt.Sprintf("rank-%d.txt", rank)
	}
	return fmt.Sprintf("rank-%d.txt.zst", rank)
}

// ErrTaken says that another job has written its index in the folder first.
var ErrTaken = errors.New("the folder is taken")

// claim writes the index, whole or not at all.
func (f Folder) claim(ranks int) error {
	var text []byte
	for rank := range tracing.Rank(ranks) {
		text = fmt.Appendln(text, f.nameOf(rank))
	}
	index, err := createNew(filepath.Join(f.Path, indexName))
	if errors.Is(err, os.ErrExist) {
		return ErrTaken
	} else if err != nil {
		return err
	}
	_, err = index.Write(text)
	if err = errors.Join(err, index.Close()); err != nil {
		_ = os.Remove(index.Name())
	}
	return err
}
