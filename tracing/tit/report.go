package tit

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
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

// maxPerCode bounds the errors and gaps of one code. Further ones are folded into one more.
const maxPerCode = 10

// A report folds equal faults into one finding. It is safe for concurrent use,
// and its findings do not depend on the order of the calls.
type report struct {
	mutex   sync.Mutex
	tallies map[syntax.Fault]tally
}

type tally struct {
	first syntax.Place
	count int
}

func (r *report) add(at syntax.Place, fault *syntax.Fault) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.tallies == nil {
		r.tallies = map[syntax.Fault]tally{}
	}
	t := r.tallies[*fault]
	t.count++
	if t.count == 1 || at.Compare(t.first) < 0 {
		t.first = at
	}
	r.tallies[*fault] = t
}

// findings returns the findings in the order of the files and their lines.
func (r *report) findings(files []string) (findings []tracing.Finding) {
	faults := slices.SortedFunc(maps.Keys(r.tallies), func(a, b syntax.Fault) int {
		return cmp.Or(r.tallies[a].first.Compare(r.tallies[b].first), cmp.Compare(a.Cause, b.Cause))
	})
	listed := map[tracing.Code][]int{}
	for _, fault := range faults {
		t := r.tallies[fault]
		same := listed[fault.Code]
		if len(same) > maxPerCode && severityOf(fault.Code) != tracing.Warning {
			last := &findings[same[maxPerCode]]
			last.Count = max(last.Count, 1) + t.count
			continue
		}
		finding := fault.At(t.first.Position(files))
		if t.count > 1 {
			finding.Count = t.count
		}
		finding.Severity = severityOf(fault.Code)
		if finding.Severity != tracing.Warning && len(same) == maxPerCode {
			finding.Cause += "; all further findings of this code are counted here"
		}
		listed[fault.Code] = append(same, len(findings))
		findings = append(findings, finding)
	}
	return findings
}
