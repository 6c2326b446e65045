package tit_test

import (
	"archive/tar"
	"archive/zip"
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/internal/unpack"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

const (
	rank0, rank1 = "0 send 1 7 8 6\n", "1 recv 0 7 8 6\n"
	bothRanks    = "0 send 1 7 8 6|1 recv 0 7 8 6"
)

func inUTF16(order binary.ByteOrder, text string) string {
	data, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
	return string(data)
}

// savings are the ways in which people and their editors save a file.
var savings = map[string]func(string) string{
	"plain":           func(s string) string { return s },
	"CRLF":            strings.NewReplacer("\n", "\r\n").Replace,
	"CR":              strings.NewReplacer("\n", "\r").Replace,
	"tabs":            strings.NewReplacer(" ", "\t").Replace,
	"columns":         strings.NewReplacer(" ", "    ", "\n", " \t\n  ").Replace,
	"comments":        func(s string) string { return "# é\n\n" + strings.ReplaceAll(s, "\n", "\n \n  # 0 init\n") },
	"capitals":        strings.NewReplacer("send", "SEND", "recv", "Recv").Replace,
	"no last end":     strings.TrimSpace,
	"byte order mark": func(s string) string { return "\ufeff" + s },
	"UTF-16LE":        func(s string) string { return inUTF16(binary.LittleEndian, "\ufeff"+s) },
	"UTF-16BE":        func(s string) string { return inUTF16(binary.BigEndian, "\ufeff"+s) },
	"Latin-1 comment": func(s string) string { return "# \xe9t\xe9\n" + s },
	"gzip":            gzipped,
	"zstd":            func(s string) string { return string(tracegen.Compress(unpack.Zstd, []byte(s))) },
	"xz":              func(s string) string { return string(tracegen.Compress(unpack.XZ, []byte(s))) },
	"gzip and a mark": func(s string) string { return gzipped("\ufeff" + s) },
	"long preamble":   func(s string) string { return strings.Repeat("# 0 init\n", 40000) + s },
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, save := range savings {
		t.Run(name, func(t *testing.T) {
			enter(t, files{"merged": save(rank1 + rank0), "index": save("a\nb\n"), "a": save(rank0), "b": save(rank1)})
			for _, path := range []string{"merged", "index"} {
				if trace, findings := read(t, path, tit.Options{}); plain(trace) != bothRanks || len(findings) > 0 {
					t.Errorf("%s: got %s %v", path, plain(trace), findings)
				}
			}
		})
	}
}

func TestALineEndMayStraddleTwoChunks(t *testing.T) {
	// One of these shifts puts a CR at the end of a chunk, whatever its size.
	for shift := range len("0 init\r\n") {
		text := strings.Repeat(" ", shift) + strings.Repeat("0 init\r\n", 40000) + "0 x\n"
		if _, findings := readText(t, text, tit.Options{}); brief(findings) != "unknown-action@t:40001" {
			t.Errorf("with a shift of %d, got %s", shift, brief(findings))
		}
	}
}

func TestTheFilesOfAnIndexAreFound(t *testing.T) {
	for name, contents := range map[string]files{
		"beside it":               {"d/t": "a\nr/b\n", "d/a": rank0, "d/r/b": rank1},
		"in any order":            {"d/t": "rank-0\nrank-1\n", "d/rank-0": rank1, "d/rank-1": rank0},
		"one merged file":         {"d/t": "a\n", "d/a": rank1 + rank0},
		"named by digits":         {"d/t": "0\n./1 b\n", "d/0": rank0, "d/1 b": rank1},
		"above it":                {"d/t": "../a\n", "a": rank0 + rank1},
		"working directory":       {"d/t": "d/a\nb\n", "d/a": rank0, "b": rank1},
		"its own folder first":    {"d/t": "a\n", "d/a": rank0 + rank1, "a": "0 init\n"},
		"moved":                   {"d/t": "/gone/t_files/a\nold/t_files/b\n", "d/t_files/a": rank0, "d/t_files/b": rank1},
		"moved and renamed":       {"d/t": "old/run_files/a\n", "d/t_files/a": rank0 + rank1},
		"moved, index renamed":    {"d/t": "old/run_files/a\n", "d/run_files/a": rank0 + rank1},
		"listed on Windows":       {"d/t": "r\\s\\a\r\n", "d/r/s/a": rank0 + rank1},
		"compressed since":        {"d/t": "r/a\n", "d/r/a.gz": gzipped(rank0 + rank1)},
		"moved, compressed since": {"d/t": "/gone/t_files/a\n", "d/t_files/a.gz": gzipped(rank0 + rank1)},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, contents)
			if trace, findings := read(t, "d/t", tit.Options{}); plain(trace) != bothRanks || len(findings) > 0 {
				t.Errorf("got %s %v", plain(trace), findings)
			}
		})
	}
}

func TestUnfitFiles(t *testing.T) {
	whole := gzipped(rank0 + rank1)
	for _, c := range []struct {
		name       string
		contents   files
		want, says string
	}{
		{"empty", files{"t": ""}, "empty-trace@t", "empty"},
		{"only comments", files{"t": "# 0 init\n\n"}, "empty-trace@t", "empty"},
		{"binary", files{"t": "\x7fELF\x00\x00"}, "not-text@t", "not text"},
		{"UTF-16 without a mark", files{"t": inUTF16(binary.LittleEndian, rank0)}, "not-text@t", "byte order mark"},
		{"gzip cut short", files{"t": whole[:len(whole)-6]}, "not-text@t", "cut short"},
		{"title", files{"t": "My trace\n" + rank0}, "missing-file@t:1 missing-file@t:2", "a title needs a #"},
		{"platform", files{"t": "<?xml version='1.0'?>\n<platform/>\n"}, "bad-index-entry@t:1", "--platform"},
		{"Paje", files{"t": "#by SimGrid\n%EventDef PajeDefineContainerType 0\n"}, "bad-index-entry@t:2", "-trace-ti"},
		{"one rank's file", files{"t": rank1}, "rank-gap@t:1", "give the index"},
		{"missing", files{"t": "a\n\nb\n", "a": rank0}, "missing-file@t:3", "t_files"},
		{"listed twice", files{"t": "a\n./a\n", "a": rank0}, "bad-index-entry@t:2", "on line 1"},
		{"itself", files{"t": "t\n"}, "bad-index-entry@t:1", "itself"},
		{"folder", files{"t": "d\n", "d/a": rank0}, "bad-index-entry@t:1", "cannot be read"},
		{"empty entries", files{"t": "a\nb\n", "a": "", "b": ""}, "empty-trace@t:1", "no action"},
		{"index of an index", files{"t": "a\n", "a": "b\n"}, "empty-trace@t:1 no-rank@a:1", "no action"},
		{"rank in two files", files{"t": "a\nb\n", "a": rank0, "b": rank1 + rank0}, "rank-in-two-files@b:2", "a:1"},
		{"bad line in an entry", files{"t": "a\nb\n", "a": rank0, "b": gzipped(rank1 + "1 x")}, "unknown-action@b:2", `"1 x"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			enter(t, c.contents)
			if _, findings := read(t, "t", tit.Options{}); brief(findings) != c.want || !strings.Contains(findings[0].Error(), c.says) {
				t.Errorf("got %s: %v\nwant %s, saying %q", brief(findings), findings, c.want, c.says)
			}
		})
	}
}

func TestAnArchiveOrDamagedDataIsNamed(t *testing.T) {
	var tarred, zipped strings.Builder
	_ = tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "trace.txt"}) // a Builder does not fail
	packer := zip.NewWriter(&zipped)
	_, _ = packer.Create("trace.txt")
	_ = packer.Close()
	long := strings.Repeat(rank0, 100)
	for _, c := range []struct{ content, says string }{
		{tarred.String(), "tar -xf"},
		{gzipped(tarred.String()), "tar -xf"},
		{savings["xz"](tarred.String()), "tar -xf"},
		{zipped.String(), "unzip"},
		{savings["zstd"](long)[:20], "the zstd data is damaged or cut short"},
		{savings["xz"](long)[:60], "the xz data is damaged or cut short"},
	} {
		if _, findings := readText(t, c.content, tit.Options{}); brief(findings) != "not-text@t" || !strings.Contains(findings[0].Error(), c.says) {
			t.Errorf("got %v, want %q", findings, c.says)
		}
	}
}
