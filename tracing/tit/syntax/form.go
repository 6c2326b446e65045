// Package syntax holds what reading, writing and re-tracing TIT share: the
// table of each action's fields, and the way from a file to its lines.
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

// A Context is what the meaning of a line depends on, besides its text.
type Context struct {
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
}

// A form is one way to write an action.
type form struct {
	// required and optional are its fields. The optional ones may be left out from the right.
	required, optional []field
	dialect            Dialect
	target             tracing.Target
	// omitted marks the form in which the recorder leaves out a receive count of 0.
	omitted bool
}

type fields = []field

var (
	bareForms   = []form{{}}
	freeForms   = []form{{optional: fields{anything}}}
	numberForms = []form{{optional: fields{requests}}}
	sendForms   = []form{
		{required: fields{destination, sendTag, sendCount}, optional: fields{sendType}, dialect: Tagged},
		{required: fields{destination, sendCount}, optional: fields{sendType}, dialect: Untagged},
	}
	recvForms = []form{
		{required: fields{source, recvTag, capacity}, optional: fields{recvType}, dialect: Tagged},
		{required: fields{source, capacity}, optional: fields{recvType}, dialect: Untagged},
	}
	waitForms = []form{
		{required: fields{source, destination, recvTag}, dialect: Tagged},
		{required: fields{noise, noise, collectiveTag}, dialect: Tagged, target: tracing.OldestCollective},
		{dialect: Untagged, target: tracing.Latest},
	}
	reductionForms = []form{{required: fields{sendCount, flops}, optional: fields{sendType}}}
	rootedForms    = []form{
		{required: fields{sendCount, recvCount}, optional: fields{root, sendType, recvType}},
		{required: fields{sendCount, root, sendType, recvType}, omitted: true},
	}
	unrootedForms = []form{
		{required: fields{sendCount, recvCount}, optional: fields{sendType, recvType}},
		{required: fields{sendCount, sendType, recvType}, omitted: true},
	}
)

// forms lists the ways to write each action. The first is today's, and the
// first that fits a line wins. A non-blocking collective has those of the blocking one.
var forms = [1 << 8][]form{
	tracing.Init:      freeForms,
	tracing.Finalize:  bareForms,
	tracing.Compute:   {{required: fields{flops}}},
	tracing.Sleep:     {{required: fields{seconds}}},
	tracing.Location:  {{required: fields{siteFile, siteLine}}},
	tracing.CommSize:  freeForms,
	tracing.CommSplit: freeForms,
	tracing.CommDup:   freeForms,

	tracing.Send:     sendForms,
	tracing.Ssend:    sendForms,
	tracing.Bsend:    sendForms,
	tracing.Isend:    sendForms,
	tracing.Issend:   sendForms,
	tracing.Ibsend:   sendForms,
	tracing.Recv:     recvForms,
	tracing.Irecv:    recvForms,
	tracing.SendRecv: {{required: fields{sendCount, destination, capacity, source}, optional: fields{sendType, recvType}}},
	tracing.Start:    {{required: fields{startPeer, startTag, startBytes}, optional: fields{startType}}},

	tracing.Wait: waitForms,
	tracing.Test: waitForms,
	tracing.Waitall: {
		{optional: fields{requests}},
		{required: fields{noise, noise}, optional: fields{noise}}, // the re-tracer's, up to 3.28
	},
	tracing.Waitany:  numberForms,
	tracing.Testall:  numberForms,
	tracing.Testany:  numberForms,
	tracing.Testsome: numberForms,

	tracing.Barrier:   bareForms,
	tracing.Bcast:     {{required: fields{sendCount}, optional: fields{root, sendType}}},
	tracing.Reduce:    {{required: fields{sendCount, flops}, optional: fields{root, sendType}}},
	tracing.Allreduce: reductionForms,
	tracing.Scan:      reductionForms,
	tracing.Exscan:    reductionForms,
	tracing.Gather:    rootedForms,
	tracing.Scatter:   rootedForms,
	tracing.Allgather: unrootedForms,
	tracing.Alltoall:  unrootedForms,
	tracing.Gatherv:   {{required: fields{sendCount, recvCounts}, optional: fields{root, sendType, recvType}}},
	tracing.Scatterv:  {{required: fields{sendCounts, recvCount}, optional: fields{root, sendType, recvType}}},
	tracing.Allgatherv: {
		{required: fields{sendCount, recvCounts}, optional: fields{sendType, recvType}},
		// Displacements before and after the datatypes make as many fields. Only their values tell.
		{required: fields{sendCount, recvCounts, sendType, recvType, risingOffsets}},
		{required: fields{sendCount, recvCounts, risingOffsets}, optional: fields{sendType, recvType}},
		{required: fields{sendCount, recvCounts, sendType, recvType, offsets}},
		{required: fields{sendCount, recvCounts, offsets}, optional: fields{sendType, recvType}},
	},
	tracing.Alltoallv: {
		{required: fields{sendTotal, sendCounts, recvTotal, recvCounts}, optional: fields{sendType, recvType}},
		{required: fields{sendTotal, sendCounts, offsets, recvTotal, recvCounts, offsets}, optional: fields{sendType, recvType}},
	},
	tracing.ReduceScatter: {
		{required: fields{recvCounts, flops}, optional: fields{recvType}},
		{required: fields{zeros, recvType}}, // MPI_Reduce_scatter_block
	},
}

func formsOf(kind tracing.Kind) []form { return forms[kind.Blocking()] }

// width returns how many words the fields take. Those of no fixed width count for none.
func width(list []field, ranks int) (n int) {
	for _, f := range list {
		n += f.width(ranks, 0)
	}
	return n
}

// fits reports whether a line of n fields can be in this form.
func (f *form) fits(n, ranks int) bool {
	least := width(f.required, ranks)
	return n >= least && (n <= least+width(f.optional, ranks) || f.has(anything) || f.has(zeros))
}

func (f *form) has(wanted field) bool {
	return slices.Contains(f.required, wanted) || slices.Contains(f.optional, wanted)
}

func (f *form) in(d Dialect) bool { return d == Either || f.dialect == Either || f.dialect == d }

// all yields the fields in order.
func (f *form) all(yield func(field) bool) {
	for _, list := range [...]fields{f.required, f.optional} {
		for _, each := range list {
			if !yield(each) {
				return
			}
		}
	}
}

// usage gives a form as the manual does.
func (f *form) usage(kind tracing.Kind) string {
	words := []string{"RANK", kind.String()}
	for each := range f.all {
		words = append(words, each.placeholder())
	}
	if len(f.optional) > 0 {
		first := 2 + len(f.required)
		words[first] = "[" + words[first]
		words[len(words)-1] += "]"
	}
	return strings.Join(words, " ")
}

// initials is the distance between the two cases of a letter.
const initials = 'a' - 'A'

var kindsByInitial = func() (kinds [initials][]tracing.Kind) {
	for _, kind := range tracing.Kinds() {
		if formsOf(kind) == nil {
			continue
		}
		initial := kind.String()[0] % initials
		kinds[initial] = append(kinds[initial], kind)
	}
	return kinds
}()

// KindOf returns the kind of action that a word names in any letter case, or 0.
func KindOf(word []byte) tracing.Kind {
	if len(word) == 0 {
		return 0
	}
	for _, kind := range kindsByInitial[word[0]%initials] {
		if name := kind.String(); len(name) == len(word) && (name == string(word) || bytes.EqualFold(word, []byte(name))) {
			return kind
		}
	}
	return 0
}
