package syntax

import (
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Write calls write with a writer whose text goes to w in this wrapping.
func (wrapping Wrapping) Write(w io.Writer, write func(io.Writer) error) (err error) {
	if wrapping.Compression != "" {
		packer, failure := wrapping.Compression.NewWriter(w)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, packer.Close()) }()
		w = packer
	}
	if wrapping.Mark == "" {
		return write(w)
	}
	if _, err := io.WriteString(w, wrapping.Mark); err != nil {
		return err
	}
	order := unicode.LittleEndian
	switch wrapping.Mark {
	case markUTF8:
		return write(w)
	case markUTF16BE:
		order = unicode.BigEndian
	}
	encoder := transform.NewWriter(w, unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder())
	return errors.Join(write(encoder), encoder.Close())
}
