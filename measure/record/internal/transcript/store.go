package transcript

import (
	"bytes"
	"errors"
	"os"

	"github.com/klauspost/compress/zstd"
)

// A store is the file of one rank on disk: a row of zstd frames or, if it is plain, of pieces of text.
//
// Only a large frame compresses well, and a slow program takes minutes to fill one. So what has come since the last
// frame is also written in small frames, the drafts, which the next large frame replaces:
//
//	| frame | frame | frame | draft | draft | draft of the lines that may still change |
//	                        sealed          drafted
//
// The file is thus always readable, and never far behind. After a failure a store writes nothing more.
type store struct {
	out *os.File
	// encoder is nil for a plain file.
	encoder *zstd.Encoder
	// sealed and drafted are the offsets above, and size is that of the file.
	sealed, drafted, size int64
	packed                []byte
	// failure is one that has not been reported.
	failure error
}

func (s *store) create(path string, plain bool) {
	if !plain {
		// The options are valid.
		s.encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(frameSize), zstd.WithLowerEncoderMem(true))
	}
	s.out, s.failure = createNew(path)
}

func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func (s *store) pack(text []byte) []byte {
	if s.encoder == nil || len(text) == 0 {
		return text
	}
	s.packed = s.encoder.EncodeAll(text, s.packed[:0])
	return s.packed
}

// seal writes text for good, in place of all drafts.
func (s *store) seal(text []byte) { s.sealPacked(s.pack(text)) }

func (s *store) sealPacked(packed []byte) {
	s.replaceFrom(s.sealed, packed)
	s.sealed = s.size
	s.drafted = s.size
}

// sealVerbatim is seal without compression. It returns the offset at which the text may be patched.
func (s *store) sealVerbatim(text []byte) (offset int64) {
	var frame []byte
	if s.encoder != nil {
		// A frame of one raw block, without a checksum (RFC 8878, section 3.1.1). The block's
		// header is three bytes: 1 for the last block, two bits of 0 for a raw one, and the size.
		header := zstd.Header{SingleSegment: true, HasFCS: true, FrameContentSize: uint64(len(text))}
		frame, _ = header.AppendTo(nil) // it only appends
		block := len(text)<<3 | 1
		frame = append(frame, byte(block), byte(block>>8), byte(block>>16))
	}
	offset = s.sealed + int64(len(frame))
	s.sealPacked(append(frame, text...))
	return offset
}

func (s *store) patch(offset int64, text []byte) {
	if s.out != nil {
		_, err := s.out.WriteAt(text, offset)
		s.check(err)
	}
}

// draft adds a draft of settled text, and replaces that of the unsettled text.
func (s *store) draft(settled, unsettled []byte) {
	s.replaceFrom(s.drafted, s.pack(settled))
	s.drafted = s.size
	s.replaceFrom(s.drafted, s.pack(unsettled))
}

// replaceFrom makes packed the end of the file, from the offset on. If that fails, it leaves no half line and no half frame.
func (s *store) replaceFrom(offset int64, packed []byte) {
	if s.out != nil && s.size > offset {
		s.check(s.out.Truncate(offset))
	}
	s.size = offset + int64(len(packed))
	if s.out == nil || len(packed) == 0 {
		return
	}
	n, err := s.out.WriteAt(packed, offset)
	if err != nil {
		if s.encoder == nil {
			offset += int64(bytes.LastIndexByte(packed[:n], '\n') + 1)
		}
		_ = s.out.Truncate(offset)
	}
	s.check(err)
}

func (s *store) close() {
	if s.out != nil {
		s.failure = errors.Join(s.failure, s.out.Close())
		s.out = nil
	}
}

// check stops the writing if err is a failure.
func (s *store) check(err error) {
	if err != nil {
		s.failure = err
		s.close()
	}
}

func (s *store) newFailure() error {
	err := s.failure
	s.failure = nil
	return err
}
