package syntax

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/suggest"
	"github.com/retrace-mpi/retrace/tracing"
)

// The named fields of an action, as indices into actionKeys.
const (
	commKey = iota
	requestKey
	sendTagKey
	recvTagKey
	inPlaceKey
	userOpKey
	commutesKey
	anyKey
	idleKey
	spinKey
	exclusiveKey
	noCheckKey
	beganKey
	siteKey
	tookKey
)

var actionKeys = [...]string{"comm", "req", "sendtag", "recvtag", "inplace", "userop", "commutes", "any", "idle", "spin", "exclusive", "nocheck", "began", "site", "took"}

// latest is the value of req= for a rank's latest request.
const latest = "latest"

// namedFields holds the value of each key on a line, or nil.
type namedFields [len(actionKeys)][]byte

// takes reports whether a line of this kind can have the key.
func takes(kind tracing.Kind, key int) bool {
	switch key {
	case commKey:
		return kind.IsPointToPoint() && kind != tracing.Start || kind.IsCollective() || kind == tracing.Probe ||
			kind == tracing.Wait || kind == tracing.Test || kind == tracing.BufferFlush || kind.IsOnWindow() ||
			kind.IsOnFile() && kind != tracing.FileDelete
	case requestKey:
		return kind.IsNonBlocking() || kind.IsCompletion() || kind == tracing.RequestFree
	case sendTagKey, recvTagKey:
		return kind == tracing.SendRecv
	case inPlaceKey:
		return kind.IsCollective() && !kind.IsOnFile()
	case beganKey:
		return kind.IsCollective() && kind.IsOnFile()
	case userOpKey, commutesKey:
		return kind.IsReduction()
	case anyKey:
		return kind.IsRecv() || kind == tracing.Probe
	case idleKey, spinKey:
		return kind == tracing.Poll
	case exclusiveKey:
		return kind == tracing.WinLock
	case noCheckKey:
		return kind == tracing.WinLock || kind == tracing.WinLockAll || kind == tracing.WinPost || kind == tracing.WinStart
	}
	return true
}

// cutNamed splits the key=value words off the end of text. Where anything may
// stand in the fields, only the keys that every action has are taken as such.
func cutNamed(text []byte, free bool) (fields, named []byte) {
	end := len(text)
	for bytes.IndexByte(text[:end], '=') >= 0 {
		trimmed := bytes.TrimRight(text[:end], " \t")
		start := max(bytes.LastIndexAny(trimmed, " \t"), 0)
		key, _, isNamed := bytes.Cut(TrimBlanks(trimmed[start:]), []byte("="))
		if !isNamed || free && !isWord(key, actionKeys[siteKey]) && !isWord(key, actionKeys[tookKey]) {
			break
		}
		end = start
	}
	return text[:end], text[end:]
}

// parseKeys sets values[i] to the value that the words of text give to keys[i].
func parseKeys(text []byte, keys []string, values [][]byte) *Fault {
	for word, rest := CutWord(text); len(word) > 0; word, rest = CutWord(rest) {
		key, value, _ := bytes.Cut(word, []byte("="))
		i := slices.IndexFunc(keys, func(name string) bool { return isWord(key, name) })
		switch {
		case i < 0:
			remedy := "the keys are " + strings.Join(keys, ", ")
			if nearest, ok := suggest.Nearest(Excerpt(key), slices.Values(keys)); ok {
				remedy = fmt.Sprintf("did you mean %q?", nearest)
			}
			return &Fault{codeUnknownKey, fmt.Sprintf("there is no key %q", Excerpt(key)), remedy}
		case values[i] != nil:
			return repeatedKey(keys[i])
		case len(value) == 0:
			return &Fault{codeBadValue, keys[i] + "= has no value", "write the value right after the =, without a blank"}
		}
		values[i] = value
	}
	return nil
}

func repeatedKey(key string) *Fault {
	return &Fault{codeBadValue, "the line has " + key + "= twice", "keep one of them"}
}

func badValue(key string, value []byte, remedy string) *Fault {
	return &Fault{codeBadValue, fmt.Sprintf("%q is no value for %s=", Excerpt(value), key), remedy}
}

func (l *line) parseNamed() (named namedFields, fault *Fault) {
	if fault := parseKeys(l.named, actionKeys[:], named[:]); fault != nil {
		return named, fault
	}
	for key, value := range named {
		if value != nil && !takes(l.kind, key) {
			return named, &Fault{codeUnknownKey, fmt.Sprintf("%v has no key %q", l.kind, actionKeys[key]), "leave it out; docs/traces.md says which actions have it"}
		}
	}
	if l.kind == tracing.RequestFree && named[requestKey] == nil {
		return named, &Fault{FieldCount, "the line does not say which request it frees", "add req= with the number of the request"}
	}
	if l.kind.IsOnWindow() && named[commKey] == nil {
		// SimGrid's recorder writes such lines, with other fields.
		return named, &Fault{codeUnsupportedAction, fmt.Sprintf("%q cannot be replayed: the line does not name its window, as SimGrid's recorder never does for one-sided calls", l.name),
			"record the program with retrace record; in a typed trace, add comm=world or the name of another communicator"}
	}
	return named, nil
}

// apply gives a the values of the named fields, but for its communicator, and returns those of its call.
func (n *namedFields) apply(a *tracing.Action) (call tracing.Call, fault *Fault) {
	for key, value := range n {
		if value == nil {
			continue
		}
		if remedy := applyKey(a, &call, key, value); remedy != "" {
			return call, badValue(actionKeys[key], value, remedy)
		}
	}
	return call, nil
}

// applyKey returns the remedy if the value does not suit the key.
func applyKey(a *tracing.Action, call *tracing.Call, key int, value []byte) (remedy string) {
	n, isWhole := parseWhole(value)
	switch {
	case key == requestKey:
		return applyRequests(a, value)
	case key == sendTagKey && isWhole && n >= 0:
		a.Tag = tracing.Tag(n)
	case key == sendTagKey:
		return sendTag.remedy()
	case key == recvTagKey && isWhole && n >= 0:
		a.RecvTag = tracing.Tag(n)
	case key == recvTagKey && n == anyTagNumber:
		a.RecvTag = tracing.AnyTag
	case key == recvTagKey:
		return recvTag.remedy()
	case key == inPlaceKey && isWhole && (n == 0 || n == 1):
		a.InPlace = n == 1
	case key == userOpKey && isWhole && (n == 0 || n == 1):
		a.UserDefined = n == 1
	case key == commutesKey && isWhole && (n == 0 || n == 1):
		a.NonCommutative = n == 0
	case key == anyKey && isWhole && (n == 0 || n == 1):
		a.Wildcard = n == 1
	case key == idleKey && isWhole && (n == 0 || n == 1):
		a.Idle = n == 1
	case key == spinKey && isWhole && (n == 0 || n == 1):
		a.Spins = n == 1
	case key == exclusiveKey && isWhole && (n == 0 || n == 1):
		a.Exclusive = n == 1
	case key == noCheckKey && isWhole && (n == 0 || n == 1):
		a.NoCheck = n == 1
	case key == inPlaceKey, key == userOpKey, key == commutesKey, key == anyKey, key == idleKey, key == spinKey, key == exclusiveKey, key == noCheckKey:
		return "write 1 or 0"
	case key == siteKey && isWhole && n > 0:
		call.Site = tracing.SiteID(n)
	case key == siteKey:
		return "write the number that a site line of this rank defines, from 1"
	case key == beganKey:
		seconds, ok := parseSeconds(value)
		if !ok || seconds > maxSeconds {
			return "write the seconds since the rank began, such as 0.25"
		}
		if seconds > 0 {
			extra(a).Began = seconds
		}
	case key == tookKey:
		seconds, ok := parseSeconds(value)
		if !ok {
			return "write a number of seconds, such as 0.25 or 2.1e-7"
		}
		call.Took = seconds
	}
	return ""
}

// parseSeconds reads a number that is not negative, with or without its unit.
func parseSeconds(word []byte) (float64, bool) {
	word, _ = cutUnit(word, 's')
	x, ok := parseNumber(word)
	return math.Abs(x), ok && x >= 0
}

func applyRequests(a *tracing.Action, value []byte) (remedy string) {
	posts := a.Kind.IsNonBlocking()
	if !posts {
		a.Target = tracing.ByHandle
	}
	switch {
	case !posts && string(value) == nothing:
		return ""
	case takesOneRequest(a.Kind) && a.Kind.IsCompletion() && isWord(value, latest):
		a.Target = tracing.Latest
		return ""
	case posts || takesOneRequest(a.Kind):
		n, ok := parseWhole(value)
		if !ok || n < 1 {
			return "write the number of one request, from 1"
		}
		a.Handle = tracing.Handle(n)
		return ""
	}
	for word := range bytes.SplitSeq(value, []byte(",")) {
		n, ok := parseWhole(word)
		if !ok || n < 1 {
			return "write the numbers of the requests, from 1, with commas and no blanks between them; or - for none"
		}
		extra(a).Handles = append(extra(a).Handles, tracing.Handle(n))
	}
	return ""
}

// World is the name of the communicator of all ranks.
const World = "world"

// A Scope holds the names that a trace defines. The zero Scope has only [World].
type Scope struct {
	comms    []tracing.Comm
	regions  []string
	commID   map[string]tracing.CommID
	regionID map[string]tracing.RegionID
}

// NewScope returns the scope of the communicators and the regions of a trace.
func NewScope(comms []tracing.Comm, regions []string) Scope {
	s := Scope{comms, regions, map[string]tracing.CommID{}, map[string]tracing.RegionID{}}
	for id := 1; id < len(comms); id++ {
		s.commID[comms[id].Name] = tracing.CommID(id)
	}
	for id := 1; id < len(regions); id++ {
		s.regionID[regions[id]] = tracing.RegionID(id)
	}
	return s
}

// Names returns the names that the line of an action needs, in a world of so many ranks.
func (s *Scope) Names(a *tracing.Action, ranks int) Names {
	names := Names{Ranks: ranks}
	if a.Comm > 0 && int(a.Comm) < len(s.comms) {
		names.Comm = s.comms[a.Comm].Name
		names.Ranks = len(s.comms[a.Comm].Members)
	}
	if a.Region > 0 && int(a.Region) < len(s.regions) {
		names.Region = s.regions[a.Region]
	}
	return names
}

// enter returns the communicator that word names, if any, and makes c.Ranks its size.
func (c *Context) enter(word []byte) (tracing.CommID, *Fault) {
	if word == nil || string(word) == World {
		return tracing.World, nil
	}
	name := parseName(word)
	id, known := c.Scope.commID[name]
	if !known {
		name := Excerpt(word)
		return 0, &Fault{codeUnknownComm, fmt.Sprintf("there is no communicator %q", name), "define it on a line such as \"0 comm " + name + " 0-3,8\""}
	}
	c.Ranks = len(c.Scope.comms[id].Members)
	c.hasTwoGroups = c.Scope.comms[id].Boundary > 0
	return id, nil
}
