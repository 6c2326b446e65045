package tracegen

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/retrace-mpi/retrace/internal/unpack"
)

// Save returns the files of a trace by name, in a random layout, each with its
// own line ends, comments, encoding and compression. The one to load is trace.txt.
func Save(rng *rand.Rand, lines [][]string) map[string][]byte {
	files := map[string][]byte{}
	if rng.IntN(3) == 0 {
		files["trace.txt"] = encode(rng, interleave(rng, lines))
		return files
	}
	var index []string
	folder := pick(rng, "", "./", "trace.txt_files/", "a folder/é/")
	for group := range slices.Chunk(lines, pick(rng, 1, 1, 2, len(lines))) {
		name := fmt.Sprintf("%spart-%d.txt", folder, len(index))
		files[name], index = encode(rng, interleave(rng, group)), append(index, pick(rng, "", " ")+name+pick(rng, "", "\t"))
	}
	rng.Shuffle(len(index), func(i, j int) { index[i], index[j] = index[j], index[i] })
	files["trace.txt"] = encode(rng, index)
	return files
}

// interleave merges lists, and keeps the order within each.
func interleave(rng *rand.Rand, lists [][]string) (merged []string) {
	lists = slices.Clone(lists)
	for burst := pick(rng, 1, 5, 1000); len(lists) > 0; {
		i := rng.IntN(len(lists))
		n := min(1+rng.IntN(burst), len(lists[i]))
		merged, lists[i] = append(merged, lists[i][:n]...), lists[i][n:]
		if len(lists[i]) == 0 {
			lists = slices.Delete(lists, i, i+1)
		}
	}
	return merged
}

func encode(rng *rand.Rand, lines []string) []byte {
	ends := pick(rng, []string{"\n"}, []string{"\n"}, []string{"\r\n"}, []string{"\r"}, []string{"\n", "\r\n", "\r"})
	var b strings.Builder
	for _, line := range lines {
		for rng.IntN(10) == 0 {
			b.WriteString(pick(rng, "", " \t", "# 0 barrier", "  #été") + pick(rng, ends...))
		}
		b.WriteString(line + pick(rng, ends...))
	}
	text := pick(rng, b.String(), b.String()+"# the end", strings.TrimRight(b.String(), "\r\n"))
	data := []byte(text)
	switch rng.IntN(8) {
	case 0:
		data = []byte("\ufeff" + text)
	case 1:
		order := pick[binary.ByteOrder](rng, binary.LittleEndian, binary.BigEndian)
		data, _ = binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+text)))
	}
	if rng.IntN(8) == 0 {
		return Compress(pick(rng, unpack.Gzip, unpack.Gzip, unpack.Zstd, unpack.XZ), data)
	}
	return data
}

// Compress compresses data.
func Compress(format unpack.Format, data []byte) []byte {
	var b bytes.Buffer
	w, _ := format.NewWriter(&b)
	_, _ = w.Write(data) // a Buffer does not fail
	_ = w.Close()
	return b.Bytes()
}
