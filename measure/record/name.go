package record

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"github.com/retrace-mpi/retrace/internal/lazy"
	"github.com/retrace-mpi/retrace/internal/unpack"
	"github.com/retrace-mpi/retrace/measure/record/internal/stacks"
	"github.com/retrace-mpi/retrace/measure/record/internal/symbols"
	"github.com/retrace-mpi/retrace/measure/record/internal/transcript"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// Name copies the recording in the folder from to the empty folder to, and gives the sites that were
// recorded in stripped files the names that their debug files have. It returns how many it has named.
func Name(ctx context.Context, from, to string, debugFiles []string) (int, error) {
	n := namer{files: map[string]*debugFile{}}
	for _, path := range debugFiles {
		if err := n.open(path); err != nil {
			return 0, err
		}
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if !transcript.IsFile(entry.Name()) {
			continue
		}
		path := filepath.Join(from, entry.Name())
		if err := n.copyFile(path, filepath.Join(to, entry.Name())); err != nil {
			return 0, fmt.Errorf("cannot copy %q: %w", path, err)
		}
	}
	for _, file := range n.given {
		if !file.used {
			return 0, fmt.Errorf("%q is not of a build that the recording lacks names for\n"+
				"  give the debug file of the very build that ran, whose id is in the address= of its sites", file.path)
		}
	}
	return n.named, nil
}

type namer struct {
	// files are by build id.
	files map[string]*debugFile
	given []*debugFile
	named int
	// last is the highest number of a site in the file at hand.
	last tracing.SiteID
}

type debugFile struct {
	*symbols.File
	path string
	used bool
}

func (n *namer) open(path string) error {
	file, err := symbols.Open(path)
	if err != nil {
		return err
	}
	file.MostUnpacked = math.MaxUint64
	switch id := file.BuildID(); {
	case id == "":
		return fmt.Errorf("%q is no ELF file with a build id\n  give the program as it was before strip, or what objcopy --only-keep-debug has made of it", path)
	case !file.HasSymbols():
		return fmt.Errorf("%q is stripped too\n  give the program as it was before strip, or what objcopy --only-keep-debug has made of it", path)
	case n.files[id] == nil:
		n.files[id] = &debugFile{File: file, path: path}
		n.given = append(n.given, n.files[id])
	}
	return nil
}

// The lines of sites, as the scribe writes them.
var (
	anySite     = lazy.Regexp(`^\d+ site (\d+) `)
	unnamedSite = lazy.Regexp(`^(\d+) site (\d+) \S+(?: caller=(\d+))?(?: library=(\S+))? address=([0-9a-f]+)\+0x([0-9a-f]+)\s*$`)
)

// copyFile reads a file twice, since inlined functions need numbers that no later line has.
func (n *namer) copyFile(from, to string) error {
	n.last = 0
	format, err := eachLine(from, func(line []byte) {
		if parts := matchSite(anySite, line); parts != nil {
			n.last = max(n.last, tracing.SiteID(whole(parts[1])))
		}
	})
	if err != nil {
		return err
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	defer file.Close()
	var packer io.WriteCloser = file
	if format != "" {
		if packer, err = format.NewWriter(file); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(packer)
	_, err = eachLine(from, func(line []byte) { _, _ = out.Write(n.rename(line)) }) // Flush has the error
	return errors.Join(err, out.Flush(), packer.Close())
}

func eachLine(path string, take func([]byte)) (unpack.Format, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, format, err := unpack.NewReader(file)
	if err != nil {
		return "", err
	}
	for lines := bufio.NewReader(text); err == nil; {
		var line []byte
		line, err = lines.ReadBytes('\n')
		take(line)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return format, err
}

func matchSite(form lazy.Pattern, line []byte) []string {
	if !bytes.Contains(line, []byte(" site ")) {
		return nil
	}
	return form().FindStringSubmatch(string(line))
}

func whole(digits string) int {
	number, _ := strconv.Atoi(digits) // none are 0
	return number
}

// rename returns a line as it is, or the lines that take its place. The innermost function keeps the site's number.
func (n *namer) rename(line []byte) (lines []byte) {
	parts := matchSite(unnamedSite, line)
	if parts == nil || n.files[parts[5]] == nil {
		return line
	}
	file := n.files[parts[5]]
	file.used = true
	address, _ := strconv.ParseUint(parts[6], 16, 64)
	library, _ := url.PathUnescape(parts[4])
	sites := stacks.NameLater(file.File, address, library)
	if len(sites) == 0 {
		return line
	}
	n.named++
	caller := tracing.SiteID(whole(parts[3]))
	for i, site := range sites {
		number := tracing.SiteID(whole(parts[2]))
		if i < len(sites)-1 {
			n.last++
			number = n.last
		}
		site.Caller = caller
		lines = append(syntax.AppendSite(lines, tracing.Rank(whole(parts[1])), number, site), '\n')
		caller = number
	}
	return lines
}
