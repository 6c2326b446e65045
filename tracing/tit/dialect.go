package tit

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A sign is something that one line says about how to read them all.
type sign uint8

const (
	taggedLine sign = iota
	untaggedLine
	// A send or receive of three fields fits both dialects, unless the third is no datatype of the old one.
	// It is doubtful if the second is also more likely a count than a tag.
	doubtfulLine
	countLine
	oldWaitall
	commentedInit
	signs
)

// lastLikelyTag is the greatest second field that is taken for a tag where the dialect is in doubt.
const lastLikelyTag = 64

// A survey holds the first line with each sign; a line of 0 is none.
type survey [signs]place

func (s *survey) has(which sign) bool { return s[which].line > 0 }

func (s *survey) set(which sign, at place) {
	if at.line > 0 && (!s.has(which) || at.compare(s[which]) < 0) {
		s[which] = at
	}
}

// note looks at the text of an action.
func (s *survey) note(text []byte, at place) {
	line := syntax.Split(text)
	switch dialect := line.Dialect(); {
	case dialect == syntax.Tagged:
		s.set(taggedLine, at)
	case dialect == syntax.Untagged:
		s.set(untaggedLine, at)
	case (line.Kind.IsSend() || line.Kind.IsRecv()) && line.Fields == 3:
		second, _ := line.Field(1)
		if third, _ := line.Field(2); third < 0 || third > syntax.LastOldDatatype {
			s.set(countLine, at)
		} else if second > lastLikelyTag {
			s.set(doubtfulLine, at)
		}
	case line.Kind == tracing.Waitall && (line.Fields == 2 || line.Fields == 3):
		s.set(oldWaitall, at)
	case line.Kind == tracing.Init && line.Fields > 0:
		if _, rest := syntax.CutWord(text); syntax.IsIdle(rest) {
			s.set(commentedInit, at)
		}
	}
}

// chooseDialect returns the dialect to parse in, and reports what the signs give cause to.
func (r *reader) chooseDialect() syntax.Dialect {
	var all survey
	for _, s := range r.scanners {
		for which, at := range s.survey {
			all.set(sign(which), at)
		}
	}
	if all.has(oldWaitall) {
		r.report.add(all[oldWaitall], oldRetraceFault)
	}
	if all.has(commentedInit) {
		r.report.add(all[commentedInit], commentedInitFault)
	}
	switch {
	case r.options.Dialect != Auto:
		return syntax.Dialect(r.options.Dialect)
	case all.has(taggedLine) && all.has(untaggedLine):
		r.reportMixture(all[taggedLine], all[untaggedLine])
		return syntax.Either
	case all.has(untaggedLine):
		return syntax.Untagged
	case all.has(doubtfulLine) && !all.has(countLine) && !all.has(taggedLine):
		r.report.add(all[doubtfulLine], ambiguousDialectFault)
	}
	return syntax.Tagged
}

func (r *reader) reportMixture(tagged, untagged place) {
	at, other, cause := tagged, untagged, "this line has a tag, but %v has none, as up to SimGrid 3.19"
	if at.compare(other) < 0 {
		at, other, cause = untagged, tagged, "this line has no tag, as up to SimGrid 3.19, but %v has one"
	}
	r.report.add(at, &syntax.Fault{Code: syntax.MixedDialects, Cause: fmt.Sprintf(cause, other.position(r.files)),
		Remedy: "write every send and receive as PEER TAG COUNT [DATATYPE], and every wait and test as SOURCE DESTINATION TAG"})
}
