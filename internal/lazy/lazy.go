// Package lazy puts off work that every start of the program would otherwise do. A replay may take only 20 ms.
package lazy

import (
	"regexp"
	"sync"
)

// A Pattern returns a regular expression, which it compiles the first time.
type Pattern func() *regexp.Regexp

// Regexp is [regexp.MustCompile] for a variable of a package.
func Regexp(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
