package syntax

import (
	"bytes"
	"cmp"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Context is what the meaning of a line depends on, besides its text.
type Context struct {
	// Ranks is the size of the world.
	Ranks int
	// Rank is that of the line. Only a Start depends on it.
	Rank    tracing.Rank
	Dialect Dialect
	// Doubles makes DOUBLE the default datatype, as an init with a field does.
	Doubles bool
	// Omitted says that a collective that is one field short lacks its receive count.
	Omitted bool
	// NullSource says that a source of -333 is MPI_PROC_NULL, and not the wildcard that the recorder writes alike.
	NullSource  bool
	DerivedSize int
	Scope       Scope
	// hasTwoGroups says that the line is on an inter-communicator.
	hasTwoGroups bool
}

// A line is the text of an action after its rank, split as far as it can be without a [Context].
type line struct {
	// kind is 0 if the name is that of no action.
	kind tracing.Kind
	// rest holds the fields after the name, of which there are so many, and named the key=value fields after them.
	name, rest, named []byte
	fields            int
}

// split splits text, which has no line end. The result refers to it.
func split(text []byte) (l line) {
	l.name, l.rest = CutWord(text)
	l.kind = kindOf(l.name)
	free := l.kind != 0 && forms[l.kind][0].has(anything)
	switch comment := commentStart(l.rest); {
	case comment < 0:
		l.rest, l.named = cutNamed(l.rest, free)
	case free:
		l.rest = l.rest[:comment]
	}
	l.fields = countWords(l.rest)
	return l
}

// commentStart returns the index of the first word that starts with '#', or -1.
func commentStart(rest []byte) int {
	if i := bytes.IndexByte(rest, '#'); i > 0 && isBlank(rest[i-1]) {
		return i
	}
	return -1
}

// dialect returns the one dialect that the line fits, or else Either.
func (l *line) dialect() Dialect {
	if len(l.named) > 0 {
		return Either
	}
	var fitting Dialect
	for i := range forms[l.kind] {
		if f := &forms[l.kind][i]; f.dialect != Either && f.fits(l.fields, 0) {
			fitting |= f.dialect
		}
	}
	if fitting == Tagged|Untagged {
		return Either
	}
	return fitting
}

// word returns field i of the line.
func (l *line) word(i int) []byte {
	word, rest := CutWord(l.rest)
	for range i {
		word, rest = CutWord(rest)
	}
	return word
}

// number returns field i of the line, or 0 if that is no number.
func (l *line) number(i int) float64 {
	x, _ := parseNumber(l.word(i))
	return x
}

// missing returns how many fields the line is short of the full form, for a
// collective whose receive count the recorder may leave out. For any other it returns -1.
func (l *line) missing() int {
	if list := forms[l.kind]; len(list) > 1 && list[1].omitted && len(l.named) == 0 {
		return len(list[0].fields) - l.fields
	}
	return -1
}

// isSparse reports whether the line has blocks where its action also has a form with lists.
func (l *line) isSparse() bool {
	if list := forms[l.kind]; !list[len(list)-1].sparse {
		return false
	}
	return bytes.IndexByte(l.rest, ':') >= 0 || string(l.word(0)) == nothing || string(l.word(1)) == nothing
}

// parse sets a to the action of the line and returns its form, or says what is wrong with it.
// The site of the call is the number that the line has for it.
func (l *line) parse(a *tracing.Action, context *Context) (*form, tracing.Call, *Fault) {
	if l.kind == 0 {
		return nil, tracing.Call{}, l.unknownAction()
	}
	named, fault := l.parseNamed()
	if fault != nil {
		return nil, tracing.Call{}, fault
	}
	// From here on, ranks count within the communicator.
	c := *context
	comm, fault := c.enter(named[commKey])
	if fault != nil {
		return nil, tracing.Call{}, fault
	}
	if len(l.named) > 0 {
		c.Dialect = Tagged
	}
	f := &form{}
	if takesOneRequest(l.kind) && named[requestKey] != nil {
		*a = tracing.NewAction(l.kind)
		if l.fields > 0 {
			fault = &Fault{FieldCount, "the line names its request twice", "leave out either req= or the fields before it"}
		}
	} else {
		f, fault = l.parseFields(a, &c)
	}
	if fault != nil {
		return nil, tracing.Call{}, fault
	}
	a.Comm = comm
	call, fault := named.apply(a)
	return f, call, cmp.Or(fault, checkSize(a, c.Ranks))
}

func (l *line) parseFields(a *tracing.Action, c *Context) (*form, *Fault) {
	omitted := l.missing() == 1 && (c.Omitted || l.number(0) == 0)
	sparse := l.isSparse()
	var first flaw
	for i := range forms[l.kind] {
		f := &forms[l.kind][i]
		if f.omitted != omitted || f.sparse != sparse || !f.in(c.Dialect) || !f.fits(l.fields, c.Ranks) {
			continue
		}
		found := l.parseAs(f, a, c)
		if found.code == "" {
			return f, nil
		}
		// A line that is not all zeros is no block form, but one of the wrong length.
		if first.code == "" && found.field != zeros {
			first = found
		}
	}
	if first.code == "" {
		return nil, l.wrongFieldCount(c)
	}
	return nil, first.explain(l.kind)
}

// A flaw is a word that does not suit its field.
type flaw struct {
	code  tracing.Code
	field field
	word  []byte
}

func (l *line) parseAs(f *form, a *tracing.Action, c *Context) flaw {
	*a = tracing.NewAction(l.kind)
	a.Target = f.target
	if l.kind.IsPointToPoint() {
		a.Tag = 0
	}
	if l.kind == tracing.SendRecv {
		a.RecvTag = 0
	}
	var word []byte
	rest, spare := l.rest, l.fields-f.least(c.Ranks)
	for _, each := range f.fields {
		if each != startPeer {
			each = each.resolve(a)
		}
		for i := range each.width(c.Ranks, spare) {
			word, rest = CutWord(rest)
			if len(word) == 0 {
				each.setDefault(a, c)
				break
			}
			if code := each.parse(a, i, word, c); code != "" {
				return flaw{code, each, word}
			}
			if each == risingOffsets && i+1 < c.Ranks && !leavesRoom(word, rest, a.RecvCountFrom(tracing.Rank(i))) {
				return flaw{codeBadValue, each, word}
			}
		}
	}
	return flaw{}
}

// leavesRoom reports whether a block of count elements at the displacement in word ends before the next one, which rest starts with.
func leavesRoom(word, rest []byte, count int64) bool {
	following, _ := CutWord(rest)
	offset, _ := parseNumber(word)
	next, _ := parseNumber(following)
	return offset >= 0 && next >= offset+float64(count)
}

func checkSize(a *tracing.Action, ranks int) *Fault {
	sent, received := float64(a.SendCount), float64(a.RecvCount)
	if a.Extra != nil && a.SendCount == 0 {
		sent = total(a.SendBlocks(ranks))
	}
	if a.Extra != nil && a.RecvCount == 0 {
		received = total(a.RecvBlocks(ranks))
	} else if a.Kind.Pattern() == tracing.ReduceScatter {
		received *= float64(ranks)
	}
	if max(sent*float64(max(a.SendType.Size(), 1)), received*float64(max(a.RecvType.Size(), 1))) > tracing.MaxBytes {
		return tooLarge(a.Kind)
	}
	return nil
}
