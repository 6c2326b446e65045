package tit

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// chooseDialect returns the dialect to parse in, and reports what the lines give cause to.
func (r *reader) chooseDialect(scan *syntax.Scan) syntax.Dialect {
	if at, found := scan.First(syntax.OldWaitall); found {
		r.report.add(at, oldRetraceFault)
	}
	tagged, isTagged := scan.First(syntax.TaggedLine)
	untagged, isUntagged := scan.First(syntax.UntaggedLine)
	doubtful, inDoubt := scan.First(syntax.DoubtfulLine)
	switch {
	case r.options.Dialect != Auto:
		return syntax.Dialect(r.options.Dialect)
	case isTagged && isUntagged:
		r.reportMixture(tagged, untagged)
		return syntax.Either
	case isUntagged:
		return syntax.Untagged
	case inDoubt && !isTagged && !scan.Has(syntax.CountLine) && len(scan.Recordings) == 0:
		r.report.add(doubtful, ambiguousDialectFault)
	}
	return syntax.Tagged
}

func (r *reader) reportMixture(tagged, untagged syntax.Place) {
	at, other := tagged, untagged
	cause := "this line has a tag, but %v has none, as up to SimGrid 3.19"
	if at.Compare(other) < 0 {
		at, other = untagged, tagged
		cause = "this line has no tag, as up to SimGrid 3.19, but %v has one"
	}
	r.report.add(at, &syntax.Fault{Code: syntax.MixedDialects, Cause: fmt.Sprintf(cause, other.Position(r.files)),
		Remedy: "write every send and receive as PEER TAG COUNT [DATATYPE], and every wait and test as SOURCE DESTINATION TAG"})
}
