package paje

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
)

// An alias is the short name of a container, after the blank that comes
// before it in a line. Containers are numbered from 1, in base 36.
type alias struct {
	text   [7]byte
	length uint8
}

// top is the alias of the root container.
var top = alias{[7]byte{' ', '0'}, 2}

func (a *alias) bytes() []byte { return a.text[:a.length] }

// A container is a row of the picture.
type container struct {
	alias alias
	kind  byte // the alias of its type
}

// groupTypeName returns the type of the containers that hold ranks, or "" if the root does.
func (f *file) groupTypeName() string {
	switch {
	case f.options.GroupByHost:
		return "HOST"
	case len(f.roster.Jobs) > 1:
		return "JOB"
	}
	return ""
}

func (f *file) createRanks() {
	f.ranks = make([]alias, f.roster.Len())
	groups, grouped := map[string]alias{}, f.groupTypeName() != ""
	for slot, p := range f.roster.All() {
		if !f.shows(p.Rank) {
			continue
		}
		job, name := f.roster.Labels[p.Job], "rank-"+p.Rank.String()
		if p.Thread > 0 {
			name += "/thread-" + strconv.Itoa(int(p.Thread))
		}
		parent := top
		if len(f.roster.Jobs) > 1 {
			name = job + "/" + name // pj_dump prints a state's container, but not the parent
		}
		if grouped {
			group := job
			if f.options.GroupByHost {
				group = f.roster.Host(p)
			}
			if _, ok := groups[group]; !ok {
				groups[group] = f.create(groupType, top, group)
			}
			parent = groups[group]
		}
		f.ranks[slot] = f.create(rankType, parent, name)
	}
}

// linkAlias creates a link's container when it is first needed, since a
// platform may have millions of links that a run never uses.
func (f *file) linkAlias(id tracing.LinkID) alias {
	a, ok := f.links[id]
	if !ok {
		link := f.roster.Link(id)
		a = f.create(linkType, top, link.Name)
		f.links[id] = a
		f.setVariable(bandwidthType, &a, link.Bandwidth)
	}
	return a
}

func (f *file) create(kind string, parent alias, name string) alias {
	var a alias
	a.text[0] = ' '
	a.length = 1 + uint8(len(strconv.AppendInt(a.text[1:1], int64(len(f.containers)+1), 36)))
	f.containers = append(f.containers, container{a, kind[0]})

	b := append(f.start(createContainer), a.bytes()...)
	b = append(append(append(b, ' '), kind...), parent.bytes()...)
	f.end(append(append(b, ' '), quote(name)...))
	return a
}

// destroyContainers ends every container, children first.
func (f *file) destroyContainers() {
	for i := len(f.containers) - 1; i >= 0; i-- {
		c := &f.containers[i]
		f.end(append(append(f.start(destroyContainer), ' ', c.kind), c.alias.bytes()...))
	}
}

func (f *file) rank(slot export.Slot) []byte { return f.ranks[slot].bytes() }

// quote makes a name one field. The format has no escapes, so what would end
// the field or the line is replaced.
func quote(name string) string {
	plain := true
	name = strings.Map(func(r rune) rune {
		switch {
		case r == '"':
			r = '\''
		case unicode.IsControl(r):
			r = ' '
		}
		plain = plain && (r == '-' || r == '_' || r == '.' || r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)))
		return r
	}, cmp.Or(name, "unnamed"))
	if plain {
		return name
	}
	return `"` + name + `"`
}
