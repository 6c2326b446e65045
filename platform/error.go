package platform

import (
	"fmt"
	"iter"
	"strconv"

	"github.com/retrace-mpi/retrace/internal/suggest"
)

// Error is a fault in a platform, a profile or a hostfile.
type Error struct {
	File          string
	Line          int // from 1; 0 if the fault is in the file as a whole
	Cause, Remedy string
}

// Error returns "file:line: cause", and the remedy on a second line.
func (e *Error) Error() string {
	text := e.File
	if e.Line > 0 {
		text += ":" + strconv.Itoa(e.Line)
	}
	text += ": " + e.Cause
	if e.Remedy != "" {
		text += "\n  " + e.Remedy
	}
	return text
}

// position is a line of a file.
type position struct {
	file string
	line int
}

func (at position) errorf(remedy, format string, args ...any) *Error {
	return &Error{File: at.file, Line: at.line, Cause: fmt.Sprintf(format, args...), Remedy: remedy}
}

// didYouMean returns a remedy that names the candidate nearest to word, or else the fallback.
func didYouMean(word string, candidates iter.Seq[string], fallback string) string {
	if nearest, ok := suggest.Nearest(word, candidates); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fallback
}
