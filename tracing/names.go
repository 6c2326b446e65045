package tracing

import (
	"path"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

// A functionName is the name of a function taken apart, so that a user may leave parts out:
//
//	void md::Pair<float>::force(int) const      md, Pair<float>, force(int)
//	__grid_MOD_smooth                           grid, smooth
//	Solver.step.<locals>.inner                  Solver, step, inner
type functionName struct {
	parts []namePart
	// isRooted says that it begins with ::, and so has all its parts.
	isRooted bool
	// isFortran says that letter case does not count.
	isFortran bool
	// guessesModule says that the first part is only the name of its file, so that any module will do.
	guessesModule bool
}

// A namePart is a namespace, a module, a class or a function. Its lists have their brackets, but no blanks and no const.
type namePart struct{ word, arguments, parameters string }

var (
	// compilersSuffix matches what a compiler adds to the names of a function's copies and outlined parts.
	compilersSuffix = lazy.Regexp(`\[abi:\w+\]| ?\[clone [^\]]*\]|\(anonymous namespace\)::|<locals>\.|` +
		`(\.(isra|part|constprop|lto_priv|_omp_fn|llvm)\.\d+|\.(cold|omp_outlined\w*)(\.\d+)?)+$`)
	// fortranSymbols match the symbols of a module's procedures under GNU's, Intel's and LLVM's compilers, and that of any other.
	fortranSymbols = []lazy.Pattern{
		lazy.Regexp(`^__([a-z]\w*?)_MOD_(\w+)$`), lazy.Regexp(`^([a-z][a-z0-9_]*?)_mp_([a-z0-9_]+)_$`),
		lazy.Regexp(`^_QM([a-z0-9_]+)P(\w+)$`), lazy.Regexp(`^()([a-z][a-z0-9_]*)_$`),
	}
	fortranFile = lazy.Regexp(`(?i)\.(f|for|ftn|fpp|f\d\d)$`)
	operator    = lazy.Regexp(`^operator ?(\(\)|\[\]|[-+*/%^&|~!=<>,]+|\b[^(]+)`)
	unspoken    = lazy.Regexp(`\bconst\b| `)
)

// nameOf takes apart the function of a site.
func nameOf(site Site) *functionName {
	name := parseName(site.Function)
	file := path.Base(site.File)
	stem := namePart{word: strings.TrimSuffix(file, path.Ext(file))} // "" without a file
	if path.Ext(file) == ".py" {
		name.parts = slices.Insert(name.parts, 0, stem)
		return &name
	}
	isInFortranFile := fortranFile().MatchString(file)
	if len(name.parts) != 1 || !isInFortranFile && site.File != "" {
		name.isFortran = isInFortranFile
		return &name
	}
	word := name.parts[0].word
	for _, symbol := range fortranSymbols {
		if words := symbol().FindStringSubmatch(word); words != nil {
			return &functionName{parts: []namePart{{word: words[1]}, {word: words[2]}}, isFortran: true}
		}
	}
	// Without debug information, a function of the program whose name is in small letters may be Fortran's.
	if isInFortranFile || site.Library == "" && site.Function == strings.ToLower(word) {
		return &functionName{parts: []namePart{stem, name.parts[0]}, isFortran: true, guessesModule: true}
	}
	return &name
}

// parseName takes apart a name as a user or a compiler spells it. One that is no function's, such as "coarse solve", has no parts.
func parseName(text string) (name functionName) {
	text = compilersSuffix().ReplaceAllString(text, "")
	text, name.isRooted = strings.CutPrefix(text, "::")
	hasResult := false
	for {
		var part namePart
		part, text = cutPart(text)
		name.parts = append(name.parts, part)
		if part.parameters != "" {
			text = strings.TrimLeft(strings.TrimPrefix(text, " const"), " &")
		}
		switch {
		case part.word == "", text == "" && hasResult && part.parameters == "":
			return functionName{}
		case text == "":
			return name
		case text[0] == '.':
			text = text[1:]
		case strings.HasPrefix(text, "::"):
			text = text[2:]
		case strings.IndexByte(" *&", text[0]) >= 0: // all so far was the type of its result
			text = strings.TrimLeft(text, " *&")
			name.parts = nil
			hasResult = true
		default:
			return functionName{}
		}
	}
}

// cutPart takes a word with its lists off the start of a name.
func cutPart(text string) (part namePart, rest string) {
	length := strings.IndexAny(text+" ", " *&<(.:")
	if strings.HasPrefix(text, "operator") && operator().MatchString(text) {
		length = len(operator().FindString(text))
	} else if strings.HasPrefix(text, "<") || strings.HasPrefix(text, "{") { // <module>, {lambda(int)#1}
		length = groupLength(text)
	}
	part.word = strings.ReplaceAll(text[:length], " ", "")
	rest = text[length:]
	for i, list := range [...]*string{&part.arguments, &part.parameters} {
		if rest != "" && rest[0] == "<("[i] {
			length = groupLength(rest)
			*list = unspoken().ReplaceAllString(rest[:length], "")
			rest = rest[length:]
		}
	}
	return part, rest
}

// groupLength returns the length of text up to and with the bracket that closes its first.
func groupLength(text string) int {
	depth := 0
	for i, c := range []byte(text) {
		switch c {
		case '<', '(', '{':
			depth++
		case '>', ')', '}':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(text)
}

// isCalled reports whether a user's name is the end of n, with all the lists that it gives.
func (n *functionName) isCalled(given *functionName) bool {
	skipped := len(n.parts) - len(given.parts)
	if len(given.parts) == 0 || skipped < 0 || given.isRooted && skipped > 0 && !n.isFortran {
		return false
	}
	agree := func(has, wanted string) bool { return has == wanted || has == "" || wanted == "" }
	for i, wanted := range given.parts {
		has := n.parts[skipped+i]
		isSame := has.word == wanted.word || n.isFortran && strings.EqualFold(has.word, wanted.word) || n.guessesModule && skipped+i == 0
		if !isSame || !agree(has.arguments, wanted.arguments) || !agree(has.parameters, wanted.parameters) {
			return false
		}
	}
	return true
}

// last returns the name of the function alone, or "".
func (n *functionName) last() string {
	if len(n.parts) == 0 {
		return ""
	}
	return n.parts[len(n.parts)-1].word
}

// shortForms returns the name, as the language of its file spells it, without its lists; and the same with fewer and fewer parts.
func (n *functionName) shortForms(file string) (forms []string) {
	separator := "::"
	if strings.HasSuffix(file, ".py") {
		separator = "."
	}
	form := ""
	for i, part := range slices.Backward(n.parts) {
		if part.word != "" && (i > 0 || !n.guessesModule) {
			form = strings.TrimSuffix(part.word+separator+form, separator)
			forms = append(forms, form)
		}
	}
	return forms
}

// isSpelled reports whether a name is that of a region or a function, perhaps without its parameters or its return type.
func isSpelled(full, name string) bool {
	for start := 0; full != name; start++ {
		found := strings.Index(full[start:], name)
		if found < 0 {
			return false
		}
		start += found
		before, after := full[:start], full[start+len(name):]
		startsName := before == "" || strings.ContainsAny(before[len(before)-1:], " *&") && !strings.Contains(before, "(")
		if startsName && (strings.HasPrefix(after, "(") || after == "" && strings.Contains(name, "(")) {
			break
		}
	}
	return true
}
