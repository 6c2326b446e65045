package platform

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/ianaindex"
)

// reader walks the XML as a stream, and builds the platform as it goes.
type reader struct {
	*builder
	decoder  *xml.Decoder
	depth    int
	version3 bool

	profiles map[string]*profileText // by path
	traces   map[string]*profileText // by id
	connects []traceConnect
	// emptyRadical is why there may be no host. Beside other hosts it is no fault.
	emptyRadical error
}

// element is a start tag. The methods that read its attributes leave errors in the builder.
type element struct {
	r          *reader
	name       string // in its current spelling
	attributes []xml.Attr
	at         position
}

func newDecoder(r io.Reader) *xml.Decoder {
	decoder := xml.NewDecoder(newTextReader(r, maxFileSize))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf") {
			return input, nil // already decoded, by its byte order mark
		}
		encoding, err := ianaindex.IANA.Encoding(label)
		if err != nil || encoding == nil {
			return nil, errors.New("unknown encoding; save the file as UTF-8")
		}
		return encoding.NewDecoder().Reader(input), nil
	}
	return decoder
}

// token returns the next token and where it starts, or nil after an error or at the end of the file.
func (r *reader) token() (xml.Token, position) {
	at := position{file: r.name}
	if r.err != nil {
		return nil, at
	}
	at.line, _ = r.decoder.InputPos()
	token, err := r.decoder.Token()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		remedy := "mend the XML here; each element needs an end tag or a closing />, and each value quotes"
		if strings.Contains(syntax.Msg, "UTF-8") {
			remedy = `save the file as UTF-8, or declare its encoding: <?xml version="1.0" encoding="ISO-8859-1"?>`
		}
		r.fail(position{r.name, syntax.Line}.errorf(remedy, "invalid XML: %.200s", syntax.Msg))
	} else if err != nil && !errors.Is(err, io.EOF) {
		r.fail(position{file: r.name}.readError(err))
	}
	switch token.(type) {
	case xml.StartElement:
		if r.depth++; r.depth > maxNesting {
			r.fail(at.errorf("flatten the zones", "elements are nested deeper than the limit of %d", maxNesting))
		}
	case xml.EndElement:
		r.depth--
	}
	if r.err != nil {
		return nil, at
	}
	return token, at
}

// skipTo reads on until only depth elements are open.
func (r *reader) skipTo(depth int) {
	for r.depth > depth {
		if token, _ := r.token(); token == nil {
			return
		}
	}
}

// children checks and visits each element inside e. What a visit leaves unread of an element is
// checked too. Afterwards, errors are again reported at e.
func (e *element) children(visit func(child *element)) {
	r := e.r
	defer func() { r.at = e.at }()
	for depth := r.depth; r.depth == depth; {
		token, at := r.token()
		switch token := token.(type) {
		case nil:
			return
		case xml.CharData:
			if stray := strings.TrimSpace(string(token)); stray != "" {
				at.line += strings.Count(string(token[:strings.Index(string(token), stray)]), "\n")
				r.fail(at.errorf("a platform is XML, made of elements such as <zone>; a comment is written <!-- so -->",
					"unexpected text %.40q", stray))
			}
		case xml.StartElement:
			child := &element{r: r, name: currentSpelling(token.Name.Local), attributes: token.Attr, at: at}
			r.at = at
			if slices.Contains(irrelevant, child.name) {
				r.skipTo(depth)
				continue
			}
			if child.check(e.name); r.err == nil && visit != nil {
				visit(child)
			}
			if r.depth > depth {
				child.children(nil)
			}
		}
	}
}

// content returns the text inside e, and where it starts.
func (e *element) content() (string, position) {
	var text strings.Builder
	start := e.at
	start.line, _ = e.r.decoder.InputPos()
	for {
		token, at := e.r.token()
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			e.r.fail(at.errorf(profileRemedy, "<%s> holds only text", e.name))
		case nil, xml.EndElement:
			return text.String(), start
		}
	}
}

func (e *element) lookup(attribute string) (string, bool) {
	for _, a := range e.attributes {
		if a.Name.Local == attribute {
			return a.Value, true
		}
	}
	return "", false
}

// text returns an attribute, or "" if it is absent.
func (e *element) text(attribute string) string {
	value, _ := e.lookup(attribute)
	return value
}

func (e *element) failValue(attribute, remedy string, problem any) {
	e.r.failf(remedy, "%s=%.80q %v", attribute, e.text(attribute), problem)
}

// identifier returns an attribute that makes up a name.
func (e *element) identifier(attribute string) string {
	value := e.text(attribute)
	if len(value) > maxNameLength {
		e.failValue(attribute, "shorten it", fmt.Sprintf("is longer than the limit of %d bytes", maxNameLength))
	}
	return value
}

// choice returns the option that an attribute names in any letter case, or the first if it is absent.
func (e *element) choice(attribute string, options ...string) string {
	value, ok := e.lookup(attribute)
	if !ok {
		return options[0]
	}
	for _, option := range options {
		if strings.EqualFold(strings.TrimSpace(value), option) {
			return option
		}
	}
	e.failValue(attribute, didYouMean(value, slices.Values(options), "write one of "+strings.Join(options, ", ")), "is not known")
	return options[0]
}

// count returns an attribute that is an integer of at least least, which is also its default.
func (e *element) count(attribute string, least int) int {
	text, ok := e.lookup(attribute)
	if !ok {
		return least
	}
	value, ok := parseCount(text)
	if !ok || value < least {
		e.failValue(attribute, fmt.Sprintf("write a whole number from %d up", least), "is not valid")
		return least
	}
	return value
}

// quantity returns an attribute in base units, or 0 if it is absent.
func (e *element) quantity(attribute string, d dimension) float64 {
	text := e.text(attribute)
	if text == "" && !slices.Contains(schemas[e.name].required, attribute) {
		return 0
	}
	return e.parseQuantity(attribute, text, d)
}

func (e *element) parseQuantity(attribute, text string, d dimension) float64 {
	value, err := d.parse(text)
	if err != nil {
		e.failValue(attribute, d.remedy, err)
	}
	return value
}
