// Package symbols says what function, file and line an address of an ELF file
// belongs to. A [Table] reads each file once, and of its debug information only
// the compilation units that are asked for. What a file lacks is left empty.
package symbols

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/ianlancetaylor/demangle"
)

// A Place is where an instruction comes from.
type Place struct {
	Function, File string
	Line           int
}

// A Table holds the files that have been read, by path.
type Table map[string]*object

// Caller returns the place of the call that returns to the address, which is one of the file at path.
func (t Table) Caller(path string, returnAddress uint64) Place {
	// A program may replace a plugin, and load it again.
	info, err := os.Stat(path)
	if t[path] == nil || err == nil && !info.ModTime().Equal(t[path].modified) {
		t[path] = read(path)
	}
	if err == nil {
		t[path].modified = info.ModTime()
	}
	address := returnAddress - 1
	place := t[path].units.place(address)
	if place.Function == "" {
		place.Function, _ = t[path].functions.find(address)
	}
	// A compiler names the pieces of a function like solve.cold.
	place.Function, _, _ = strings.Cut(place.Function, ".")
	place.Function = demangle.Filter(place.Function, demangle.NoParams, demangle.NoTemplateParams)
	return place
}

type object struct {
	functions spans[string]
	units     units
	modified  time.Time
}

func read(path string) *object {
	o := new(object)
	file, err := elf.Open(path)
	if err != nil {
		return o
	}
	defer file.Close()
	if separate, err := elf.Open(debugPath(file)); err == nil {
		defer separate.Close()
		file = separate
	}
	symbols, err := file.Symbols()
	if err != nil {
		symbols, _ = file.DynamicSymbols()
	}
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC {
			o.functions.add(symbol.Value, symbol.Value+symbol.Size, symbol.Name)
		}
	}
	o.functions.sort()
	if data, err := file.DWARF(); err == nil {
		o.units = readUnits(data)
	}
	return o
}

// debugPath returns where distributions install the debug information that they strip from the file.
func debugPath(file *elf.File) string {
	const noteHeader = 16
	section := file.Section(".note.gnu.build-id")
	if section == nil {
		return ""
	}
	note, _ := section.Data()
	if len(note) <= noteHeader {
		return ""
	}
	return fmt.Sprintf("/usr/lib/debug/.build-id/%02x/%x.debug", note[noteHeader], note[noteHeader+1:])
}

// A span gives a value to the addresses from low up to high.
type span[T any] struct {
	low, high uint64
	value     T
}

// spans do not overlap, and are sorted before they are searched.
type spans[T any] []span[T]

// add leaves out code that the linker has dropped, whose address is 0.
func (s *spans[T]) add(low, high uint64, value T) {
	if low != 0 && low < high {
		*s = append(*s, span[T]{low, high, value})
	}
}

func (s spans[T]) sort() {
	slices.SortStableFunc(s, func(a, b span[T]) int { return cmp.Compare(a.low, b.low) })
}

func (s spans[T]) find(address uint64) (value T, found bool) {
	above := sort.Search(len(s), func(i int) bool { return s[i].low > address })
	if above == 0 || address >= s[above-1].high {
		return value, false
	}
	return s[above-1].value, true
}
