package diff

import (
	"context"
	"fmt"
	"hash/maphash"
	"os"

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
	// block holds the hashes of tail from blockStart on.
	block      []uint32
	blockStart int64
	err        error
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
func (x *text) hash(file span, number int) uint32 {
	if number < 1 || int64(number) > file.lines {
		return 0
	}
	index := file.start + int64(number) - 1
	if index < hashesInMemory {
		return x.head[index]
	}
	index -= hashesInMemory
	if index < x.blockStart || index >= x.blockStart+int64(len(x.block)) {
		if x.block == nil {
			x.block = make([]uint32, hashesInBlock)
		}
		x.block = x.block[:min(hashesInBlock, x.tail.Len()-index)]
		x.blockStart = index
		if err := x.tail.Read(x.block, index); err != nil {
			x.err = err
		}
	}
	return x.block[index-x.blockStart]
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
