package tracegen

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// Spell returns the lines of each rank, without their ends, in a random
// spelling that keeps their meaning. untagged is as it was given to [Random].
// If no line shows the dialect, an untagged trace needs to be read as such.
func Spell(rng *rand.Rand, programs [][]tracing.Action, untagged bool) [][]string {
	lines := make([][]string, len(programs))
	s := speller{Rand: rng, ranks: len(programs), untagged: untagged, rarity: pick(rng, 2, 5, 50)}
	for r, actions := range programs {
		s.datatype = pick(rng, byteID, byteID, doubleID)
		for i := range actions {
			words := strings.Fields(string(appendLine(nil, tracing.Rank(r), &actions[i], s.ranks)))
			lines[r] = append(lines[r], s.line(words[0], words[1], s.form(&actions[i], words[2:])))
		}
	}
	return lines
}

const byteID, doubleID = "6", "0"

type speller struct {
	*rand.Rand
	ranks    int
	untagged bool
	// rarity is one over the chance of each oddity.
	rarity int
	// datatype is the default of the rank under way.
	datatype string
}

func (s *speller) odd() bool { return s.IntN(s.rarity) == 0 }

// form turns the full fields of today's dialect into those of any form that fits a.
func (s *speller) form(a *tracing.Action, fields []string) []string {
	t := s.datatype
	switch kind := a.Kind.Blocking(); kind {
	case tracing.Init:
		if t == doubleID {
			return []string{pick(s.Rand, "1", "double")}
		}
	case tracing.CommSize, tracing.CommSplit, tracing.CommDup:
		return pick(s.Rand, nil, []string{"4"}, []string{"0", "x"})
	case tracing.Send, tracing.Ssend, tracing.Bsend, tracing.Isend, tracing.Issend, tracing.Ibsend, tracing.Recv, tracing.Irecv:
		if a.Src == tracing.AnySource || a.Dst == tracing.ProcNull {
			fields[0] = pick(s.Rand, fields[0], "-333")
		}
		if a.RecvCount < 0 {
			fields[2] = pick(s.Rand, "-1", "18446744073709551615")
		}
		if s.untagged {
			fields = slices.Delete(fields, 1, 2)
		}
		return s.omit(fields, t)
	case tracing.Start, tracing.Allreduce, tracing.Scan, tracing.Exscan, tracing.ReduceScatter:
		return s.omit(fields, t)
	case tracing.Bcast, tracing.Reduce:
		return s.omit(fields, "0", t)
	case tracing.Gatherv, tracing.Scatterv:
		return s.omit(fields, "0", t, t)
	case tracing.WinPost, tracing.WinStart:
		if len(a.Group()) == 1 { // a group is no number, and cannot be spelled as a float
			fields[0] += "-" + fields[0]
		}
	case tracing.SendRecv:
		return s.omit(fields, t, t)
	case tracing.Gather, tracing.Scatter:
		return s.shorten(fields, "0", t, t)
	case tracing.Allgather, tracing.Alltoall:
		return s.shorten(fields, t, t)
	case tracing.Allgatherv, tracing.Alltoallv:
		if s.IntN(3) == 0 {
			return s.displace(a, fields)
		}
		return s.omit(fields, t, t)
	}
	return fields
}

// omit leaves out some of the last fields, if they have their defaults.
func (s *speller) omit(fields []string, defaults ...string) []string {
	for _, value := range slices.Backward(defaults) {
		if fields[len(fields)-1] != value || s.IntN(3) == 0 {
			break
		}
		fields = fields[:len(fields)-1]
	}
	return fields
}

// shorten is omit for the collectives in which one field less means a receive count of 0.
func (s *speller) shorten(fields []string, defaults ...string) []string {
	if fields[0] == "0" && fields[1] == "0" && s.IntN(2) == 0 {
		return fields[1:]
	}
	if short := s.omit(fields, defaults...); len(short) != len(fields)-1 {
		return short
	}
	return fields
}

func (s *speller) displace(a *tracing.Action, fields []string) []string {
	offsets := func(counts []int64) (words []string) {
		var sum int64
		for _, n := range counts {
			words, sum = append(words, strconv.FormatInt(sum, 10)), sum+n
		}
		return words
	}
	if a.Kind.Blocking() == tracing.Allgatherv {
		return slices.Insert(fields, pick(s.Rand, len(fields)-2, len(fields)), offsets(a.Extra.RecvCounts)...)
	}
	fields = slices.Insert(fields, len(fields)-2, offsets(a.Extra.RecvCounts)...)
	return slices.Insert(fields, 1+s.ranks, offsets(a.Extra.SendCounts)...)
}

func (s *speller) line(rank, name string, fields []string) string {
	if s.odd() {
		rank = pick(s.Rand, " ", "\t", "00") + rank
	}
	if s.odd() {
		name = pick(s.Rand, strings.ToUpper(name), strings.ToLower(name), strings.ToUpper(name[:1])+name[1:])
	}
	line := rank + s.blanks() + name
	for _, field := range fields {
		line += s.blanks() + s.number(field)
	}
	if s.odd() {
		line += s.blanks()
	}
	return line
}

func (s *speller) blanks() string {
	if s.odd() {
		return pick(s.Rand, "\t", "  ", " \t ")
	}
	return " "
}

func (s *speller) number(word string) string {
	x, err := strconv.ParseFloat(word, 64)
	if err != nil || !s.odd() {
		return word
	}
	spellings := []string{strconv.FormatFloat(x, 'e', -1, 64), strconv.FormatFloat(x, 'E', 17, 64), strconv.FormatFloat(x, 'f', 25, 64)}
	if x >= 0 {
		spellings = append(spellings, "+"+word, "0"+word)
	}
	return pick(s.Rand, spellings...)
}
