package platform

import (
	"bytes"
	"html"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/xml"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

// reader walks the XML in one pass, and builds the platform as it goes. The lexer of the standard
// library takes several times as long, and refuses the dashes that people draw with in comments.
type reader struct {
	*builder
	// text is the document, of which names and values are parts.
	text  string
	input *parse.Input
	lexer *xml.Lexer
	// line is that of the text at the offset counted.
	line, counted int
	// open holds the elements that have started and not ended. Their memory is reused.
	open     []element
	version3 bool

	profiles map[string]*profileText // by path
	traces   map[string]*profileText // by id
	connects []traceConnect
	// emptyRadical is why there may be no host. Beside other hosts it is no fault.
	emptyRadical error
	// forth and back are the links of the latest route, and those of its mirror.
	forth, back []LinkID
	// comments are those in a config since its latest setting.
	comments []string
	// globalLinks is the property of the cluster being read, or 0.
	globalLinks int
}

var declaredEncoding = lazy.Regexp(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']*)`)

// start turns a document into UTF-8, and returns the element that stands for the whole of it.
func (r *reader) start(document []byte) *element {
	// A document in UTF-16 has been decoded already, by its byte order mark.
	if label := declaredEncoding().FindSubmatch(document[:min(len(document), maxLineLength)]); label != nil && !bytes.HasPrefix(bytes.ToLower(label[1]), []byte("utf")) {
		encoding, err := htmlindex.Get(string(label[1]))
		if err == nil {
			document, err = encoding.NewDecoder().Bytes(document)
		}
		if err != nil {
			r.fail(position{r.name, 1}.errorf("save the file as UTF-8", "unknown encoding %.40q", label[1]))
		}
	}
	r.text, r.line = string(document), 1
	r.input = parse.NewInputBytes(document)
	r.lexer = xml.NewLexer(r.input)
	r.open = make([]element, 1, 1+maxNesting)
	r.open[0] = element{r: r, at: r.at, schema: schemas[""]}
	return &r.open[0]
}

// positionOf returns the position of an offset that is not before the last one asked for.
func (r *reader) positionOf(offset int) position {
	r.line += strings.Count(r.text[r.counted:offset], "\n")
	r.counted = offset
	return position{r.name, r.line}
}

// token returns the next token, its text and its offset.
func (r *reader) token() (xml.TokenType, string, int) {
	kind, data := r.lexer.Next()
	end := r.input.Offset()
	return kind, r.text[end-len(data) : end], end - len(data)
}

func (r *reader) failSyntax(offset int, format, name string) {
	r.fail(r.positionOf(offset).errorf("mend the XML here; each element needs an end tag or a closing />, and each value quotes",
		"invalid XML: "+format, name))
}

// nextChild reads on to the next element inside the last open one. At the end of that one, or
// after an error, it returns nil. It passes the text on the way to visit, with its offset.
func (r *reader) nextChild(visit func(text string, offset int)) *element {
	parent := &r.open[len(r.open)-1]
	for r.err == nil && !parent.void {
		switch kind, text, offset := r.token(); kind {
		case xml.StartTagToken:
			return r.readStartTag(text[1:], offset)
		case xml.TextToken:
			visit(text, offset)
		case xml.CDATAToken:
			visit(string(r.lexer.Text()), offset)
		case xml.CommentToken:
			if !strings.HasSuffix(text, "-->") {
				r.failSyntax(offset, "the comment lacks its %s", "-->")
			}
			r.readComment(text, offset)
		case xml.EndTagToken:
			if string(r.lexer.Text()) != parent.tag || parent.tag == "" || !strings.HasSuffix(text, ">") {
				r.failSyntax(offset, "%.80q does not end the element that is open", text)
			}
			parent.void = true
		case xml.ErrorToken:
			if parent.tag != "" {
				r.failSyntax(offset, "the file ends inside <%.80s>", parent.tag)
			}
			parent.void = true
		}
	}
	r.open = r.open[:len(r.open)-1]
	return nil
}

// readStartTag reads the attributes of an element, and opens it.
func (r *reader) readStartTag(tag string, offset int) *element {
	at := r.positionOf(offset)
	if len(r.open) > maxNesting {
		r.fail(at.errorf("flatten the zones", "elements are nested deeper than the limit of %d", maxNesting))
		return nil
	}
	r.open = r.open[:len(r.open)+1]
	e := &r.open[len(r.open)-1]
	if tag != e.tag { // its elder sibling mostly has the same
		e.tag, e.name = tag, currentSpelling(tag[strings.IndexByte(tag, ':')+1:])
		e.schema = schemas[e.name]
	}
	e.r, e.at = r, at
	e.attributes = e.attributes[:0]
	for r.err == nil {
		switch kind, text, offset := r.token(); kind {
		case xml.AttributeToken:
			r.readAttribute(e, text, offset)
		case xml.StartTagCloseToken, xml.StartTagCloseVoidToken:
			e.void = kind == xml.StartTagCloseVoidToken
			return e
		default:
			r.failSyntax(offset, "<%.80s> is not closed", tag)
		}
	}
	return nil
}

func (r *reader) readAttribute(e *element, text string, offset int) {
	start := 0
	for text[start] <= ' ' && start+1 < len(text) {
		start++
	}
	name, quoted := text[start:min(start+len(r.lexer.Text()), len(text))], text[len(text)-len(r.lexer.AttrVal()):]
	if len(quoted) < 2 || quoted[0] != '"' && quoted[0] != '\'' || quoted[len(quoted)-1] != quoted[0] || strings.IndexByte(quoted, '<') >= 0 {
		r.failSyntax(offset+start, "%.80q has no value between quotes", name)
		return
	}
	if !utf8.ValidString(quoted) {
		r.fail(r.positionOf(offset+start).errorf(`save the file as UTF-8, or declare its encoding: <?xml version="1.0" encoding="ISO-8859-1"?>`,
			"invalid XML: the value of %.80q is not UTF-8", name))
	}
	if name != "xmlns" && strings.IndexByte(name, ':') < 0 {
		e.attributes = append(e.attributes, attribute{name, html.UnescapeString(quoted[1 : len(quoted)-1])})
	}
}

// children checks and visits each element inside e. What a visit leaves unread of an element is
// checked too. Afterwards, errors are again reported at e.
func (e *element) children(visit func(child *element)) {
	r := e.r
	depth := len(r.open)
	for child := r.nextChild(r.refuseText); child != nil; child = r.nextChild(r.refuseText) {
		r.at = child.at
		if child.schema == nil && slices.Contains(irrelevant, child.name) {
			for len(r.open) > depth && r.err == nil {
				r.nextChild(func(string, int) {})
			}
			continue
		}
		child.check(e)
		if r.err == nil && visit != nil {
			visit(child)
		}
		if len(r.open) > depth && r.err == nil {
			child.children(nil)
		}
		if r.err != nil {
			break
		}
	}
	r.at = e.at
}

func (r *reader) refuseText(text string, offset int) {
	if stray := strings.TrimSpace(text); stray != "" {
		r.fail(r.positionOf(offset+strings.Index(text, stray)).errorf(
			"a platform is XML, made of elements such as <zone>; a comment is written <!-- so -->", "unexpected text %.40q", stray))
	}
}

// content returns the text inside e, and where it starts.
func (e *element) content() (string, position) {
	var content strings.Builder
	start := e.r.positionOf(e.r.input.Offset())
	if child := e.r.nextChild(func(text string, _ int) { content.WriteString(html.UnescapeString(text)) }); child != nil {
		e.r.fail(child.at.errorf(profileRemedy, "<%s> holds only text", e.name))
	}
	return content.String(), start
}
