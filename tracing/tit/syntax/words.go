package syntax

import (
	"math"
	"net/url"
	"strconv"

	"github.com/retrace-mpi/retrace/tracing"
)

var blanks = [256]uint8{' ': 1, '\t': 1}

// isBlank reports whether c separates words.
func isBlank(c byte) bool { return blanks[c] != 0 }

// TrimBlanks returns text without the blanks that it starts with.
func TrimBlanks(text []byte) []byte {
	i := 0
	for i < len(text) && isBlank(text[i]) {
		i++
	}
	return text[i:]
}

// CutWord returns the first word of a line without its end, and what follows the word.
func CutWord(line []byte) (word, rest []byte) {
	line = TrimBlanks(line)
	i := 0
	for i < len(line) && !isBlank(line[i]) {
		i++
	}
	return line[:i], line[i:]
}

func countWords(line []byte) (n int) {
	before := 1 // the bytes seen as 1 for a blank and 0 for any other, since a branch on that is hard to predict
	for _, c := range line {
		blank := int(blanks[c])
		n, before = n+before&^blank, blank
	}
	return n
}

// IsIdle reports whether a line without its end is blank or a comment.
func IsIdle(line []byte) bool {
	line = TrimBlanks(line)
	return len(line) == 0 || line[0] == '#'
}

// ScanRank reads the digits that text starts with, and returns how many there
// are. A rank beyond the limit comes back as [tracing.MaxRanks].
func ScanRank(text []byte) (rank tracing.Rank, length int) {
	for length < len(text) && text[length]-'0' <= 9 {
		rank = min(rank*10+tracing.Rank(text[length]-'0'), tracing.MaxRanks)
		length++
	}
	return rank, length
}

// parseRank reads a word of digits into *rank.
func parseRank(word []byte, rank *tracing.Rank) (ok bool) {
	r, digits := ScanRank(word)
	*rank = r
	return digits > 0 && digits == len(word) && r < tracing.MaxRanks
}

// ScanCompute reads a compute line at the start of text, as the recorders spell it, and
// returns its Amount, its InSeconds and its length. The length is 0 for anything else.
func ScanCompute(text []byte) (amount float64, inSeconds bool, length int) {
	const name = "compute "
	if len(text) < len(name) || string(text[:len(name)]) != name {
		return 0, false, 0
	}
	amount, n := scanNumber(text[len(name):])
	switch end := len(name) + n; {
	case n == 0:
		return 0, false, 0
	case end < len(text) && text[end] == 's' && amount <= maxSeconds:
		return amount, amount > 0, end + 1
	default:
		return amount, false, end
	}
}

// exactPowers are the powers of ten that a float64 holds exactly.
var exactPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

// scanNumber reads the finite decimal number without a sign that text starts with, and returns its length, or 0.
func scanNumber(text []byte) (x float64, length int) {
	var mantissa uint64
	i, exponent := 0, 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		mantissa = mantissa*10 + uint64(text[i]-'0')
	}
	digits := i
	if i < len(text) && text[i] == '.' {
		for i++; i < len(text) && text[i]-'0' <= 9; i++ {
			mantissa = mantissa*10 + uint64(text[i]-'0')
		}
		exponent, digits = digits+1-i, i-1
	}
	if digits == 0 {
		return 0, 0
	}
	if i < len(text) && text[i]|' ' == 'e' {
		power, n := scanExponent(text[i+1:])
		if n == 0 {
			return 0, 0
		}
		exponent, i = exponent+power, i+1+n
	}
	// One operation on two exact numbers is rounded correctly (Clinger, 1990).
	if digits <= 15 && -len(exactPowers) < exponent && exponent < len(exactPowers) {
		if exponent < 0 {
			return float64(int64(mantissa)) / exactPowers[-exponent], i
		}
		return float64(int64(mantissa)) * exactPowers[exponent], i
	}
	x, err := strconv.ParseFloat(string(text[:i]), 64)
	if err != nil {
		return 0, 0
	}
	return x, i
}

func scanExponent(text []byte) (power, length int) {
	// That of a measured time is like -07.
	if len(text) > 3 && text[0] == '-' && text[1] == '0' && text[2]-'0' <= 9 && text[3]-'0' > 9 {
		return -int(text[2] - '0'), 3
	}
	sign := 1
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		length++
		if text[0] == '-' {
			sign = -1
		}
	}
	start := length
	for ; length < len(text) && text[length]-'0' <= 9; length++ {
		power = min(power*10+int(text[length]-'0'), math.MaxInt16)
	}
	if length == start {
		return 0, 0
	}
	return sign * power, length
}

// parseNumber reads a word that is a finite decimal number.
func parseNumber(word []byte) (x float64, ok bool) {
	negative := len(word) > 0 && word[0] == '-'
	if negative || len(word) > 0 && word[0] == '+' {
		word = word[1:]
	}
	x, length := scanNumber(word)
	if negative {
		x = -x
	}
	return x, length > 0 && length == len(word)
}

// parseWhole reads a word that is a number that fits 32 bits. Any other gives 0.
func parseWhole(word []byte) (int32, bool) {
	x, ok := parseNumber(word)
	if !ok || float64(int32(x)) != x {
		return 0, false
	}
	return int32(x), true
}

// cutUnit takes a letter, in either case, off the end of a word.
func cutUnit(word []byte, unit byte) (number []byte, found bool) {
	if n := len(word) - 1; n > 0 && word[n]|initials == unit|initials {
		return word[:n], true
	}
	return word, false
}

// nothing is the word for an empty name or list.
const nothing = "-"

// parseName undoes appendName. A word that is not properly escaped stands for itself.
func parseName(word []byte) string {
	if string(word) == nothing {
		return ""
	}
	if name, err := url.PathUnescape(string(word)); err == nil {
		return name
	}
	return string(word)
}

// appendName writes any text as one word, with the percent escapes of a URL where it has to.
func appendName(b []byte, name string) []byte {
	const hex = "0123456789ABCDEF"
	if name == "" {
		return append(b, nothing...)
	}
	for _, c := range []byte(name) {
		if c <= ' ' || c == 0x7f || c == '%' || c == '=' || c == '#' || name == nothing {
			b = append(b, '%', hex[c>>4], hex[c&15])
		} else {
			b = append(b, c)
		}
	}
	return b
}

func appendWhole[T ~int | ~int32 | ~int64](b []byte, n T) []byte {
	return strconv.AppendInt(b, int64(n), 10)
}

// appendNumber writes the fewest digits that give x back, and a count without an exponent.
func appendNumber(b []byte, x float64) []byte {
	if math.Abs(x) < 1<<62 && x == math.Trunc(x) {
		return strconv.AppendInt(b, int64(x), 10)
	}
	if 1e-4 <= x && x < 1<<62 {
		return strconv.AppendFloat(b, x, 'f', -1, 64)
	}
	if n := int64(x*1e9 + 0.5); 0 < n && n < 1e5 && float64(n)/1e9 == x {
		return appendNanoseconds(b, n)
	}
	return strconv.AppendFloat(b, x, 'g', -1, 64)
}

// appendNanoseconds writes a time of less than 1e-4 s as strconv would, but sooner.
// A recorded program waits for two of them at each call.
func appendNanoseconds(b []byte, n int64) []byte {
	start := len(b)
	b = strconv.AppendInt(append(b, 0), n, 10)
	digits := len(b) - start - 1
	b[start], b[start+1] = b[start+1], '.'
	for b[len(b)-1] == '0' {
		b = b[:len(b)-1]
	}
	if b[len(b)-1] == '.' {
		b = b[:len(b)-1]
	}
	return append(b, 'e', '-', '0', byte('0'+10-digits))
}
