// Package suggest finds the name that a user probably meant to type.
package suggest

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxLength is the longest word compared, in bytes: edit distance takes quadratic time.
const maxLength = 256

// Nearest returns the candidate with the smallest edit distance to word, ignoring letter case.
// The first wins a tie. It reports false when every candidate differs from word in more than
// about a third of its letters.
func Nearest(word string, candidates iter.Seq[string]) (string, bool) {
	if word == "" || len(word) > maxLength {
		return "", false
	}
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	// Two swapped letters count as two edits, which words of four letters or more are allowed.
	allowed := (length + 2) / 3
	best, found := "", false
	for candidate := range candidates {
		if gap := utf8.RuneCountInString(candidate) - length; gap > allowed || -gap > allowed {
			continue
		}
		distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate))
		if distance == 0 {
			return candidate, true
		}
		if distance <= allowed && distance < length {
			best, found = candidate, true
			allowed = distance - 1
		}
	}
	return best, found
}
