package diff

import (
	"context"
	"fmt"
	"hash/maphash"
	"os"
	"sync"

	"github.com/retrace-mpi/retrace/internal/spill"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A text holds a hash of each line of a trace's files, which tells whether two lines are spelled alike.
//
// The ranks of a merged file may take turns in any way, while a comparison goes rank by rank.
// So the files are read once, beforehand. The hashes of a long trace go to a temporary file.
type text struct {
	// files is indexed like [tracing.Contents.Files].
	files []span
	// head holds the first hashes, and tail the others.
	head []uint32
	tail spill.List[uint32]
	// err is the first failure of the temporary file.
	err     error
	failing sync.Once
}

// A hashBlock holds the hashes of a tail from start on, for one core.
type hashBlock struct {
	hashes []uint32
	start  int64
}

// A span is where the lines of one file are among those of all.
type span struct{ start, lines int64 }

const (
	hashesInMemory = 1 << 22
	hashesInBlock  = 1 << 10
	hashesInWrite  = 1 << 16
)

// canReadAgain reports whether the files of a trace can be read a second time, which a pipe cannot.
func canReadAgain(t *tracing.Trace) bool {
	info, err := os.Stat(t.Path())
	return err == nil && info.Mode().IsRegular()
}

func readText(ctx context.Context, t *tracing.Trace) (*text, error) {
	contents := t.Contents()
	x := &text{files: make([]span, len(contents.Files)), head: make([]uint32, 0, min(t.Len(), hashesInMemory))}
	var source syntax.Source
	var buffer []byte
	var unwritten []uint32
	flush := func() {
		if len(unwritten) > 0 && x.err == nil {
			x.err = x.tail.Append(unwritten)
		}
		unwritten = unwritten[:0]
	}
	var lines int64
	for rank, program := range contents.Programs {
		file := &x.files[program.File]
		if file.lines > 0 || t.Length(tracing.Rank(rank)) == 0 {
			continue
		}
		file.start = lines
		err := source.EachLine(ctx, contents.Files[program.File], &buffer, func(line []byte) {
			lines++
			hash := uint32(maphash.Bytes(seed, line))
			if lines <= hashesInMemory {
				x.head = append(x.head, hash)
			} else if unwritten = append(unwritten, hash); len(unwritten) == hashesInWrite {
				flush()
			}
		})
		if err != nil {
			return nil, fmt.Errorf("%s: reading the spelling of its lines: %w", contents.Files[program.File], err)
		}
		file.lines = lines - file.start
	}
	flush()
	return x, x.err
}

// hash returns that of a line of a file, or 0 if there is none.
func (x *text) hash(file span, number int, block *hashBlock) uint32 {
	if number < 1 || int64(number) > file.lines {
		return 0
	}
	index := file.start + int64(number) - 1
	if index < hashesInMemory {
		return x.head[index]
	}
	index -= hashesInMemory
	if index < block.start || index >= block.start+int64(len(block.hashes)) {
		if block.hashes == nil {
			block.hashes = make([]uint32, hashesInBlock)
		}
		block.hashes = block.hashes[:min(hashesInBlock, x.tail.Len()-index)]
		block.start = index
		if err := x.tail.Read(block.hashes, index); err != nil {
			x.failing.Do(func() { x.err = err })
		}
	}
	return block.hashes[index-block.start]
}

// quote fills in the text of the excerpts that have a line.
func quote(excerpts []*Excerpt) {
	lines := make([]tracing.Finding, len(excerpts))
	for i, e := range excerpts {
		if !e.Absent {
			lines[i].Position = e.Position
		}
	}
	syntax.Quote(lines)
	for i, e := range excerpts {
		e.Text = lines[i].Text
	}
}
