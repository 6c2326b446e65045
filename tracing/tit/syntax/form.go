// Package syntax is the text of TIT, in both directions.
//
// A [Source] gives the text of a file, whatever its compression and encoding.
// The [Scanner]s of a [Lexicon] turn whole files into streams, and the Lexicon
// then parses each distinct line once, in a [Context]. [AppendLine] and
// [AppendNamed] write a line, and a [Spelling] writes one as its source did. Named
// fields are read in named.go, and written in format.go with all others.
//
// All of them follow the fields that [tracing.Kind.Fields] gives, so whatever
// is written here is read back as the same action. What takes more than one
// line to decide, such as the dialect, is left to package tit.
package syntax

import (
	"bytes"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Dialect says whether point-to-point lines have tags.
type Dialect uint8

// The dialects.
const (
	Either Dialect = iota // a line that fits both is tagged
	Tagged
	Untagged
)

// A form is one way to write an action.
type form struct {
	// fields are in the order of the line. Those after the required ones may be left out from the right.
	fields   []field
	required int
	dialect  Dialect
	target   tracing.Target
	// omitted marks the form in which the recorder leaves out a receive count of 0.
	omitted bool
	// sparse marks the form that has blocks in place of lists.
	sparse bool
}

// olderForms are the other ways in which SimGrid has written some actions.
var olderForms = map[tracing.Kind][]string{
	tracing.Waitall:   {"noise noise [noise]"}, // the re-tracer's, up to 3.28
	tracing.Gather:    {"count root type receive-type"},
	tracing.Scatter:   {"count root type receive-type"},
	tracing.Allgather: {"count type receive-type"},
	tracing.Alltoall:  {"count type receive-type"},
	tracing.Allgatherv: {
		// Displacements before and after the datatypes make as many fields. Only their values tell.
		"count receive-counts type receive-type rising-offsets",
		"count receive-counts rising-offsets [type receive-type]",
		"count receive-counts type receive-type offsets",
		"count receive-counts offsets [type receive-type]",
	},
	tracing.Alltoallv:     {"total counts offsets receive-total receive-counts offsets [type receive-type]"},
	tracing.ReduceScatter: {"zeros receive-type"}, // MPI_Reduce_scatter_block
}

// forms lists the ways to write each kind. The first is today's, and the first that fits a line wins.
var forms = func() (all [1 << 8][]form) {
	for _, kind := range tracing.Kinds() {
		all[kind] = formsOf(kind)
	}
	return all
}()

func formsOf(kind tracing.Kind) []form {
	today := newForm(kind.Fields())
	switch {
	case kind.IsSend() || kind.IsRecv():
		untagged := newForm(strings.NewReplacer("receive-tag ", "", "tag ", "").Replace(kind.Fields()))
		today.dialect, untagged.dialect = Tagged, Untagged
		return []form{today, untagged}
	case takesOneRequest(kind) && kind.IsCompletion():
		collective := newForm("noise noise collective-tag")
		collective.target = tracing.OldestCollective
		today.dialect, collective.dialect = Tagged, Tagged
		return []form{today, collective, {dialect: Untagged, target: tracing.Latest}}
	}
	list := []form{today}
	for _, fields := range olderForms[kind.Blocking()] {
		older := newForm(fields)
		older.omitted = today.has(recvCount) && !older.has(recvCount)
		list = append(list, older)
	}
	if today.has(sendCounts) || today.has(recvCounts) {
		sparse := newForm(strings.NewReplacer("receive-total ", "", "total ", "", "counts", "blocks").Replace(kind.Fields()))
		sparse.sparse = true
		list = append(list, sparse)
	}
	return list
}

// takesOneRequest reports whether an action that names requests has a Handle, and not a list of them.
func takesOneRequest(kind tracing.Kind) bool {
	return kind == tracing.Wait || kind == tracing.Test || kind == tracing.RequestFree
}

// newForm reads a list of fields as [tracing.Kind.Fields] gives it.
func newForm(fields string) (f form) {
	required, _, _ := strings.Cut(fields, "[")
	f.required = len(strings.Fields(required))
	for word := range strings.FieldsSeq(fields) {
		f.fields = append(f.fields, fieldNamed(strings.Trim(word, "[]")))
	}
	return f
}

// width returns how many words the fields take. Those of no fixed width count for none.
func width(list []field, ranks int) (n int) {
	for _, f := range list {
		n += f.width(ranks, 0)
	}
	return n
}

// least returns the number of words that f requires.
func (f *form) least(ranks int) int { return width(f.fields[:f.required], ranks) }

// fits reports whether a line of n fields can be in this form.
func (f *form) fits(n, ranks int) bool {
	return n >= f.least(ranks) && (n <= width(f.fields, ranks) || f.has(anything) || f.has(zeros))
}

func (f *form) has(wanted field) bool { return slices.Contains(f.fields, wanted) }

func (f *form) in(d Dialect) bool { return d == Either || f.dialect == Either || f.dialect == d }

// usage gives a form as the manual does.
func (f *form) usage(kind tracing.Kind) string {
	words := []string{"RANK", kind.String()}
	for _, each := range f.fields {
		words = append(words, each.placeholder())
	}
	if first := 2 + f.required; first < len(words) {
		words[first] = "[" + words[first]
		words[len(words)-1] += "]"
	}
	return strings.Join(words, " ")
}

// initials is the distance between the two cases of a letter.
const initials = 'a' - 'A'

var kindsByInitial = func() (kinds [initials][]tracing.Kind) {
	for _, kind := range tracing.Kinds() {
		initial := kind.String()[0] % initials
		kinds[initial] = append(kinds[initial], kind)
	}
	return kinds
}()

// kindOf returns the kind of action that a word names in any letter case, or 0.
func kindOf(word []byte) tracing.Kind {
	if len(word) == 0 {
		return 0
	}
	for _, kind := range kindsByInitial[word[0]%initials] {
		if isWord(word, kind.String()) {
			return kind
		}
	}
	return 0
}

// isWord reports whether word is name in any letter case.
func isWord(word []byte, name string) bool {
	return len(word) == len(name) && (string(word) == name || bytes.EqualFold(word, []byte(name)))
}
