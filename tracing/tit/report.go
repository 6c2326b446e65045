package tit

import (
	"maps"
	"slices"
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/fold"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// The codes of errors, besides those of single lines.
const (
	codeEmpty          tracing.Code = "empty-trace"
	codeMissingFile    tracing.Code = "missing-file"
	codeBadEntry       tracing.Code = "bad-index-entry"
	codeRankGap        tracing.Code = "rank-gap"
	codeRankInTwoFiles tracing.Code = "rank-in-two-files"
	codeUnknownSite    tracing.Code = "unknown-site"
)

func severityOf(code tracing.Code) tracing.Severity {
	switch code {
	case simgrid.CodeOldRetrace, simgrid.CodeNullSource:
		return tracing.Warning
	case codeUnreadRanks, codeEmptyFile, codeAbsentRanks, codeConvertedGap:
		return tracing.Partial
	}
	return tracing.Error
}

var (
	emptyFault = &syntax.Fault{Code: codeEmpty, Cause: "the file is empty, but for blank lines and comments",
		Remedy: "give a trace with lines of RANK ACTION FIELD..., or an index with one path on each line"}
	emptyEntryFault = &syntax.Fault{Code: codeEmpty, Cause: "this file holds no action",
		Remedy: "a recording that was stopped early leaves empty files: record again, or remove the line"}
)

// A report holds the findings of a reader, and which ranks have lost lines to them.
// It is safe for concurrent use, and its findings do not depend on the order of the calls.
type report struct {
	files    *[]string
	findings fold.Findings[syntax.Fault]

	mutex      sync.Mutex
	damaged    map[tracing.Rank]bool
	anyDamaged bool
}

// add reports a fault which, if it is an error, may have cost any rank a line.
func (r *report) add(at syntax.Place, fault *syntax.Fault) { r.addOfRank(at, tracing.NoRank, fault) }

// addOfRank is add for a line whose rank is known, unless that is NoRank.
func (r *report) addOfRank(at syntax.Place, rank tracing.Rank, fault *syntax.Fault) {
	r.addHarmless(at, fault)
	if severityOf(fault.Code) != tracing.Error {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.damaged == nil {
		r.damaged = map[tracing.Rank]bool{}
	}
	if rank == tracing.NoRank {
		r.anyDamaged = true
	} else {
		r.damaged[rank] = true
	}
}

// addHarmless is add for a fault that leaves all calls of MPI in place.
func (r *report) addHarmless(at syntax.Place, fault *syntax.Fault) {
	r.findings.Add(fault.Code, *fault, fold.Order{Major: int(at.File), Minor: at.Line}, 1, func() tracing.Finding {
		finding := fault.At(at.Position(*r.files))
		finding.Severity = severityOf(fault.Code)
		return finding
	})
}

// list returns the findings in the order of the files and their lines.
func (r *report) list() []tracing.Finding { return r.findings.List() }

// damage returns the Damaged and AnyDamaged of the trace.
func (r *report) damage() ([]tracing.Rank, bool) {
	return slices.Sorted(maps.Keys(r.damaged)), r.anyDamaged
}
