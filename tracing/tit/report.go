package tit

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// The codes of errors, besides those of single lines.
const (
	codeEmpty            tracing.Code = "empty-trace"
	codeMissingFile      tracing.Code = "missing-file"
	codeBadEntry         tracing.Code = "bad-index-entry"
	codeRankGap          tracing.Code = "rank-gap"
	codeRankInTwoFiles   tracing.Code = "rank-in-two-files"
	codeAmbiguousDialect tracing.Code = "ambiguous-dialect"
	codeUnknownSite      tracing.Code = "unknown-site"
)

const codeNullSource tracing.Code = "null-source"

func severityOf(code tracing.Code) tracing.Severity {
	switch code {
	case syntax.OldRetrace, codeNullSource:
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
	ambiguousDialectFault = &syntax.Fault{Code: codeAmbiguousDialect,
		Cause:  "all sends and receives fit both PEER TAG COUNT and, as up to SimGrid 3.19, PEER COUNT DATATYPE, and the sizes differ",
		Remedy: "say which with --dialect tagged or --dialect untagged"}
	oldRetraceFault = &syntax.Fault{Code: syntax.OldRetrace,
		Cause:  "a waitall with these fields comes from the re-tracer of SimGrid 3.28 or older, which writes pids for the roots of bcast and reduce",
		Remedy: "replay the original trace, or mend this one with retrace convert"}
	nullSourceFault = &syntax.Fault{Code: codeNullSource,
		Cause:  "no send is left for this receive, so its source is read as MPI_PROC_NULL; the recorder writes -333 for that and for any source alike",
		Remedy: "retrace convert writes -666 for it; if any source is meant, write -555 and add the send"}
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
