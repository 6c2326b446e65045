package simgrid

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// The codes of the warnings that a reader gives with the faults of this package.
const (
	CodeOldRetrace tracing.Code = "old-retrace"
	CodeNullSource tracing.Code = "null-source"
)

var (
	ambiguousDialectFault = &syntax.Fault{Code: "ambiguous-dialect",
		Cause:  "all sends and receives fit both PEER TAG COUNT and, as up to SimGrid 3.19, PEER COUNT DATATYPE, and the sizes differ",
		Remedy: "say which with --dialect tagged or --dialect untagged"}
	oldRetraceFault = &syntax.Fault{Code: CodeOldRetrace,
		Cause:  "a waitall with these fields comes from the re-tracer of SimGrid 3.28 or older, which writes pids for the roots of bcast and reduce",
		Remedy: "replay the original trace, or mend this one with retrace convert"}
)

// ChooseDialect returns the dialect in which to parse the scanned files, unless
// the user has given one, and reports what their lines give cause to.
func ChooseDialect(scan *syntax.Scan, files []string, given syntax.Dialect, report func(syntax.Place, *syntax.Fault)) syntax.Dialect {
	if at, found := scan.First(syntax.OldWaitall); found {
		report(at, oldRetraceFault)
	}
	tagged, isTagged := scan.First(syntax.TaggedLine)
	untagged, isUntagged := scan.First(syntax.UntaggedLine)
	doubtful, inDoubt := scan.First(syntax.DoubtfulLine)
	switch {
	case given != syntax.Either:
		return given
	case isTagged && isUntagged && tagged.Compare(untagged) < 0:
		report(untagged, mixture("this line has no tag, as up to SimGrid 3.19, but %v has one", tagged.Position(files)))
		return syntax.Either
	case isTagged && isUntagged:
		report(tagged, mixture("this line has a tag, but %v has none, as up to SimGrid 3.19", untagged.Position(files)))
		return syntax.Either
	case isUntagged:
		return syntax.Untagged
	case inDoubt && !isTagged && !scan.Has(syntax.CountLine) && len(scan.Recordings) == 0:
		report(doubtful, ambiguousDialectFault)
	}
	return syntax.Tagged
}

func mixture(format string, earlier tracing.Position) *syntax.Fault {
	return &syntax.Fault{Code: syntax.MixedDialects, Cause: fmt.Sprintf(format, earlier),
		Remedy: "write every send and receive as PEER TAG COUNT [DATATYPE], and every wait and test as SOURCE DESTINATION TAG"}
}
