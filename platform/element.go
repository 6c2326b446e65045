package platform

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// element is a start tag. The methods that read its attributes leave errors in the builder.
type element struct {
	r *reader
	// tag is its name as written, and name its current spelling.
	tag, name  string
	schema     *schema // nil if the name is not known
	attributes []attribute
	at         position
	// void says that it has no more content.
	void bool
}

type attribute struct{ name, value string }

func (e *element) lookup(attribute string) (string, bool) {
	for _, a := range e.attributes {
		if a.name == attribute {
			return a.value, true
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
	value := e.text(attribute)
	// Word processors and PDF files put in dashes and blanks that look like the plain ones.
	if i := strings.IndexFunc(value, isLookalike); i >= 0 {
		c, _ := utf8.DecodeRuneInString(value[i:])
		remedy = fmt.Sprintf("it holds the character %#U, which is not the plain one that it looks like; type the value again", c)
	}
	e.r.failf(remedy, "%s=%.80q %v", attribute, value, problem)
}

func isLookalike(c rune) bool {
	return c >= utf8.RuneSelf && (c == '\u2212' || unicode.In(c, unicode.Dash, unicode.Space, unicode.Cf))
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
	value, ok := parseFinite(strings.TrimSpace(text)) // scripts write 0.0 for 0
	if !ok || value != math.Trunc(value) || value < float64(least) || value > math.MaxInt32 {
		e.failValue(attribute, fmt.Sprintf("write a whole number from %d up", least), "is not valid")
		return least
	}
	return int(value)
}

// quantity returns an attribute in base units, or 0 if it is absent.
func (e *element) quantity(attribute string, d dimension) float64 {
	text := e.text(attribute)
	if text == "" && !slices.Contains(e.schema.required, attribute) {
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
