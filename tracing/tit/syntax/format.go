package syntax

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/retrace-mpi/retrace/tracing"
)

// AppendLine appends the line of an action, without its end, as the recorder
// writes it but with every field and all digits.
func AppendLine(b []byte, rank tracing.Rank, a *tracing.Action, ranks int) []byte {
	b = append(strconv.AppendInt(b, int64(rank), 10), ' ')
	return appendAction(b, a, &Context{Ranks: ranks, Rank: rank})
}

func appendAction(b []byte, a *tracing.Action, c *Context) []byte {
	b = append(b, a.Kind.String()...)
	for each := range plainForm(a).all {
		if each == requests && a.Number < 0 {
			break
		}
		for i := range each.width(c.Ranks, 0) {
			b = each.resolve(a).append(append(b, ' '), a, i, c)
		}
	}
	switch a.Kind.Blocking() {
	case tracing.Bcast, tracing.Reduce, tracing.Allreduce, tracing.Scan, tracing.Exscan:
		b = append(b, ' ')
	}
	return b
}

// plainForm returns the form in which to write an action that has no line yet.
func plainForm(a *tracing.Action) *form {
	if len(formsOf(a.Kind)) == 0 {
		return &bareForms[0]
	}
	list := formsOf(a.Kind)
	for i := range list {
		// No form has handles. A bare wait at least names no wrong request.
		if list[i].target == a.Target || list[i].target == tracing.Latest && a.Target == tracing.ByHandle {
			return &list[i]
		}
	}
	return &list[0]
}

// append appends word i of a field of a.
func (f field) append(b []byte, a *tracing.Action, i int, c *Context) []byte {
	if f != siteFile {
		return appendNumber(b, f.get(a, i, c))
	}
	if site(a).File == "" {
		return append(b, '?')
	}
	return append(b, strings.Map(func(r rune) rune {
		if r == ' ' || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, site(a).File)...)
}
