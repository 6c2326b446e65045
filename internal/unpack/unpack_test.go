package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
)

func compress(t *testing.T, format Format, content []byte) []byte {
	if format == "" {
		return content
	}
	var b bytes.Buffer
	w, err := format.NewWriter(&b)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Write(content); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func read(file []byte) ([]byte, error) {
	r, _, err := NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func TestZstdMayStartWithASkippableFrame(t *testing.T) {
	file := append([]byte("\x50\x2a\x4d\x18\x04\x00\x00\x00size"), compress(t, Zstd, []byte("0 init\n"))...)
	if got, err := read(file); err != nil || string(got) != "0 init\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEachFormatComesBackWholeOrNotAtAll(t *testing.T) {
	content := []byte(strings.Repeat("0 compute 1e6\n", 100))
	for _, format := range []Format{"", Gzip, Zstd, XZ} {
		file := compress(t, format, content)
		if got, err := read(file); err != nil || !bytes.Equal(got, content) || FormatOf(file) != format {
			t.Errorf("%q: %d bytes, %v", format, len(got), err)
		}
		for cut := 6; format != "" && cut < len(file); cut++ {
			got, err := read(file[:cut])
			if err == nil && !bytes.Equal(got, content) || err != nil && !strings.Contains(err.Error(), "cut short") {
				t.Errorf("%s, cut at %d of %d bytes, gives %d bytes and %v", format, cut, len(file), len(got), err)
			}
		}
	}
}

func TestArchivesAreNamed(t *testing.T) {
	var tarred, zipped bytes.Buffer
	z := zip.NewWriter(&zipped)
	_, err := z.Create("trace.txt")
	if err := errors.Join(err, z.Close(), tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "trace.txt"})); err != nil {
		t.Fatal(err)
	}
	for kind, files := range map[string][][]byte{"zip": {zipped.Bytes()}, "tar": {tarred.Bytes(), compress(t, XZ, tarred.Bytes())}} {
		for _, file := range files {
			_, err := read(file)
			if archive, ok := errors.AsType[*ArchiveError](err); !ok || archive.Kind != kind {
				t.Errorf("a %s archive gives %v", kind, err)
			}
		}
	}
}
