package syntax

import (
	"github.com/retrace-mpi/retrace/tracing"
)

// A Line is the text of an action after its rank, split as far as it can be without a [Context].
type Line struct {
	// Kind is 0 if the name is that of no action.
	Kind tracing.Kind
	// Fields is the number of words after the name.
	Fields     int
	name, rest []byte
}

// Split splits text, which has no line end. The result refers to it.
func Split(text []byte) Line {
	name, rest := CutWord(text)
	return Line{Kind: KindOf(name), Fields: countWords(rest), name: name, rest: rest}
}

// Dialect returns the one dialect that the line fits, or else Either.
func (l *Line) Dialect() Dialect {
	var fitting Dialect
	for i := range formsOf(l.Kind) {
		if f := &formsOf(l.Kind)[i]; f.dialect != Either && f.fits(l.Fields, 0) {
			fitting |= f.dialect
		}
	}
	if fitting == Tagged|Untagged {
		return Either
	}
	return fitting
}

// Field returns the number that is field i of the line, if it is one.
func (l *Line) Field(i int) (float64, bool) {
	word, rest := CutWord(l.rest)
	for range i {
		word, rest = CutWord(rest)
	}
	return parseNumber(word)
}

// HasVagueSource reports whether the line is an irecv, a wait or a test with
// the source that the recorder writes both for any source and for MPI_PROC_NULL.
func (l *Line) HasVagueSource() bool {
	if l.Kind != tracing.Irecv && l.Kind != tracing.Wait && l.Kind != tracing.Test {
		return false
	}
	x, _ := l.Field(0)
	return x == recordedAnySourceNumber
}

// Missing returns how many fields the line is short of the full form, for a
// collective whose receive count the recorder may leave out. For any other it returns -1.
func (l *Line) Missing() int {
	if list := formsOf(l.Kind); len(list) > 1 && list[1].omitted {
		return len(list[0].required) + len(list[0].optional) - l.Fields
	}
	return -1
}

// Parse sets a to the action of the line, or says what is wrong with it.
func (l *Line) Parse(a *tracing.Action, c *Context) *Fault {
	_, fault := l.parse(a, c)
	return fault
}

func (l *Line) parse(a *tracing.Action, c *Context) (*form, *Fault) {
	if l.Kind == 0 {
		return nil, l.unknownAction()
	}
	omitted := false
	if l.Missing() == 1 {
		count, _ := l.Field(0)
		omitted = c.Omitted || count == 0
	}
	var first flaw
	for i := range formsOf(l.Kind) {
		f := &formsOf(l.Kind)[i]
		if f.omitted != omitted || !f.in(c.Dialect) || !f.fits(l.Fields, c.Ranks) {
			continue
		}
		found := l.parseAs(f, a, c)
		if found.code == "" {
			return f, l.checkSize(a, c)
		}
		// A line that is not all zeros is no block form, but one of the wrong length.
		if first.code == "" && (!f.has(zeros) || found.field != zeros) {
			first = found
		}
	}
	if first.code == "" {
		return nil, l.wrongFieldCount(c)
	}
	return nil, first.explain(l.Kind)
}

// A flaw is a word that does not suit its field.
type flaw struct {
	code  tracing.Code
	field field
	word  []byte
}

func (l *Line) parseAs(f *form, a *tracing.Action, c *Context) flaw {
	*a = tracing.NewAction(l.Kind)
	a.Target = f.target
	if l.Kind.IsPointToPoint() {
		a.Tag = 0
	}
	if l.Kind == tracing.SendRecv {
		a.RecvTag = 0
	}
	var word []byte
	rest, spare := l.rest, l.Fields-width(f.required, c.Ranks)
	for each := range f.all {
		if each != startPeer {
			each = each.resolve(a)
		}
		each.allocate(a, c.Ranks)
		end := 0.0 // of the last block that a displacement has placed
		for i := range each.width(c.Ranks, spare) {
			if word, rest = CutWord(rest); len(word) == 0 {
				each.setDefault(a, c)
				break
			}
			x, isNumber := parseNumber(word)
			var code tracing.Code
			switch {
			case each == anything:
			case each == siteFile:
				a.Extra.Site.File = string(word)
			case !isNumber:
				code = NotANumber
			case each == risingOffsets:
				code, end = unless(x >= end, BadValue), x+recvCounts.get(a, i, c)
			default:
				code = each.set(a, i, x, c)
			}
			if code != "" {
				return flaw{code, each, word}
			}
		}
	}
	return flaw{}
}

// allocate makes room in a for the values of f.
func (f field) allocate(a *tracing.Action, ranks int) {
	if f != sendCounts && f != recvCounts && f != siteFile {
		return
	}
	if a.Extra == nil {
		a.Extra = new(tracing.Extra)
	}
	switch f {
	case sendCounts:
		a.Extra.SendCounts = make([]int64, ranks)
	case recvCounts:
		a.Extra.RecvCounts = make([]int64, ranks)
	}
}

func (l *Line) checkSize(a *tracing.Action, c *Context) *Fault {
	sent, received := float64(a.SendCount), float64(a.RecvCount)
	if a.Extra != nil && a.Extra.SendCounts != nil {
		sent = sendCounts.sum(a, c)
	}
	if a.Extra != nil && a.Extra.RecvCounts != nil {
		received = recvCounts.sum(a, c)
	} else if a.Kind.Blocking() == tracing.ReduceScatter {
		received *= float64(c.Ranks)
	}
	if max(sent*float64(max(a.SendType.Size(), 1)), received*float64(max(a.RecvType.Size(), 1))) > tracing.MaxBytes {
		return tooLarge(l.Kind)
	}
	return nil
}
