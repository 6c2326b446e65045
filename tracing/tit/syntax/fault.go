package syntax

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/retrace-mpi/retrace/internal/suggest"
	"github.com/retrace-mpi/retrace/tracing"
)

// The codes of faults.
const (
	codeUnknownAction     tracing.Code = "unknown-action"
	codeUnsupportedAction tracing.Code = "unsupported-action"
	FieldCount            tracing.Code = "field-count"
	codeNotANumber        tracing.Code = "not-a-number"
	codeNegative          tracing.Code = "negative-value"
	codeBadValue          tracing.Code = "bad-value"
	codeTooLarge          tracing.Code = "too-large"
	LineTooLong           tracing.Code = "line-too-long"
	codeNotText           tracing.Code = "not-text"
	TooManyRanks          tracing.Code = "too-many-ranks"
	codeUnknownComm       tracing.Code = "unknown-communicator"
	BadDefinition         tracing.Code = "bad-definition"
	codeUnknownKey        tracing.Code = "unknown-key"
)

// MixedDialects is the code of a trace in which some lines have tags and some have none.
const MixedDialects tracing.Code = "mixed-dialects"

// A Fault is what is wrong with a line or a file.
type Fault struct {
	Code          tracing.Code
	Cause, Remedy string
}

func (f *Fault) Error() string { return f.Cause }

// At returns the fault as an error at a position.
func (f *Fault) At(at tracing.Position) tracing.Finding {
	return tracing.Finding{Code: f.Code, Severity: tracing.Error, Position: at, Cause: f.Cause, Remedy: f.Remedy}
}

// Excerpt returns as much of a line or a word as a message should hold.
func Excerpt(text []byte) string {
	const most = 200
	if len(text) > most {
		return strings.ToValidUTF8(string(text[:most]), "") + "..."
	}
	return string(text)
}

// separatorRemedy returns the remedy for a word that holds something other than a blank between fields, or "".
func separatorRemedy(word []byte) string {
	switch {
	case bytes.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "remove the invisible character, or replace it with a plain blank"
	case bytes.ContainsAny(word, ",;|"):
		return "separate fields with blanks or tabs"
	}
	return ""
}

func (l *line) unknownAction() *Fault {
	name := Excerpt(l.name)
	if name == "" {
		return &Fault{codeUnknownAction, "the line ends after its rank", "write RANK ACTION FIELD..., or remove the line; the file may be cut short"}
	}
	if fault := refusal(name); fault != nil {
		return fault
	}
	remedy := separatorRemedy(l.name)
	if remedy == "" {
		remedy = "docs/traces.md lists the actions"
		if nearest, ok := suggest.Nearest(name, kindNames); ok {
			remedy = fmt.Sprintf("did you mean %q?", nearest)
		}
	}
	return &Fault{codeUnknownAction, fmt.Sprintf("there is no action %q", name), remedy}
}

func kindNames(yield func(string) bool) {
	for _, kind := range tracing.Kinds() {
		if !yield(kind.String()) {
			return
		}
	}
	for _, by := range definers {
		if !yield(by.name) {
			return
		}
	}
}

// refusal explains an action that the recorder writes with too little to replay it.
func refusal(name string) *Fault {
	var lost, remedy string
	switch lower := strings.ToLower(name); {
	case lower == "startall":
		lost, remedy = "which requests it starts", "record the program with retrace record, or call MPI_Start for each request"
	case lower == "isendrecv", lower == "isendrecv_replace":
		lost, remedy = "the tags by which a wait names this MPI_Isendrecv", "record the program with retrace record, or call MPI_Irecv and MPI_Isend in its place"
	case strings.HasPrefix(lower, "win_") && name[0] == 'W':
		lost, remedy = "the windows of one-sided communication", "record the program with retrace record"
	case lower == "io":
		lost, remedy = "the files and disks of MPI-IO", "record the program with retrace record, or write file_read and file_write in their place"
	case lower == "migrate":
		lost, remedy = "where the rank moves to", "remove these lines to replay with ranks that stay on their hosts"
	default:
		return nil
	}
	return &Fault{codeUnsupportedAction, fmt.Sprintf("%q cannot be replayed: the recorder leaves out %s", name, lost), remedy}
}

func (l *line) wrongFieldCount(c *Context) *Fault {
	list := forms[l.kind]
	f := &list[0]
	for i := 1; !f.in(c.Dialect) || f.sparse != l.isSparse(); i++ {
		f = &list[i]
	}
	least := f.least(c.Ranks)
	takes := strconv.Itoa(least)
	if len(f.fields) > f.required {
		takes += " to " + strconv.Itoa(width(f.fields, c.Ranks))
	}
	remedy := "write " + f.usage(l.kind)
	switch {
	case bytes.Contains(l.rest, []byte("#")):
		remedy = "put the comment on a line of its own"
	case bytes.Contains(l.rest, []byte("=")):
		remedy = namedRemedy
	case f.has(sendCounts) || f.has(recvCounts):
		takes += fmt.Sprintf(" with %d ranks", c.Ranks)
		remedy += ", with one count for each rank; a shorter list comes from a sub-communicator, which needs comm=; retrace record writes that"
	case len(l.named) > 0:
	case f.dialect == Tagged && l.dialect() == Untagged, f.dialect == Untagged && l.dialect() == Tagged:
		remedy += ", or leave out --dialect: this line is in the other one"
	}
	return &Fault{FieldCount, fmt.Sprintf("the number of fields is %d, but %v takes %s", l.fields, l.kind, takes), remedy}
}

const namedRemedy = "write each key=value without blanks, after all the other fields"

func tooLarge(kind tracing.Kind) *Fault {
	return &Fault{codeTooLarge, fmt.Sprintf("this %v moves more than the limit of 2^50 bytes", kind), "correct the count, which is in elements of the datatype"}
}

func (f flaw) explain(kind tracing.Kind) *Fault {
	subject := fmt.Sprintf("%q, the %v of this %v,", Excerpt(f.word), f.field, kind)
	switch f.code {
	case codeTooLarge:
		return tooLarge(kind)
	case codeNegative:
		return &Fault{codeNegative, subject + " is negative", "write 0 or more"}
	case codeNotANumber:
		return &Fault{codeNotANumber, subject + " is not a finite number",
			cmp.Or(numberRemedy(f.word), f.field.remedy(), "write a number such as 1500, 1.5e3 or 0.25, without a unit")}
	}
	return &Fault{codeBadValue, subject + " is out of range", cmp.Or(f.field.remedy(), "write a whole number below 2^31")}
}

// remedy says what the field takes, or is empty for one that holds an amount.
func (f field) remedy() string {
	switch f {
	case work:
		return "write flops such as 1500 or 1.5e3, without a unit, or seconds such as 0.25s"
	case sendBlocks, recvBlocks:
		return "write ranks of the communicator with their counts, such as 1:512,7:64, rising unless they are neighbours; or - for none"
	case source:
		return "write a rank, -555 or -333 for any source, or -666 for MPI_PROC_NULL"
	case group:
		return "write ranks of the window, each once, such as 0-3,8; or - for none"
	case destination, target, startPeer:
		return "write a rank, or -666 for MPI_PROC_NULL"
	case root:
		return "write a rank"
	case thread:
		return fmt.Sprintf("write the number of a thread, from 0 to %d", tracing.MaxThreads-1)
	case sendTag:
		return "write a whole number from 0 to 2147483647"
	case recvTag:
		return "write a whole number from 0 to 2147483647, or -444 for any tag"
	case sendType, recvType:
		return "write one of SimGrid's datatype ids, from -1 to 59: 0 is DOUBLE, 1 is INT and 6 is BYTE; or the bytes of an element, such as 24B"
	}
	return ""
}

// numberRemedy returns the remedy for a slip that shows in the word itself, or "".
func numberRemedy(word []byte) string {
	if _, ok := parseNumber(bytes.ReplaceAll(word, []byte(","), nil)); ok && word[len(word)-1] != ',' {
		return "write a decimal point instead of a decimal comma, and no separator of thousands"
	}
	if bytes.IndexByte(word, '=') >= 0 {
		return namedRemedy
	}
	if word[0] == '#' {
		return "put the comment on a line of its own"
	}
	return separatorRemedy(word)
}
