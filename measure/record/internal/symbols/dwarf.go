package symbols

import (
	"debug/dwarf"
	"debug/elf"
	"strings"
)

// mostSpans bounds what is kept of the units that have been read, to some 20 MB. Beyond it they are all read again as needed.
const mostSpans = 1 << 19

// units are the compilation units of a file.
type units struct {
	data *dwarf.Data
	// starts has the offset of each, and read those that have been read, with so many spans.
	starts spans[dwarf.Offset]
	read   map[dwarf.Offset]*unit
	spans  int
	// namesakes is that of the file.
	namesakes func() namesakes
}

type unit struct {
	files     []*dwarf.LineFile
	isFortran bool
	// program is the name of Fortran's main program, if that is here.
	program string
	lines   spans[line]
	// functions has a level for each depth of inlining.
	functions []spans[function]
	// scopes has those of the functions whose names lack them.
	scopes map[dwarf.Offset]*scope
}

type line struct {
	file   *dwarf.LineFile
	number int
}

// A function has the line at which it was inlined, unless it is of the first level.
type function struct {
	entry      dwarf.Offset
	file, line int32
}

// readUnits returns nil if the file has none, or if they would take more than so many bytes to unpack.
func readUnits(f *File, mostUnpacked uint64) *units {
	names := [...]string{"abbrev", "info", "line", "ranges", "str", "addr", "line_str", "str_offsets", "rnglists"}
	var unpacked uint64
	for _, name := range names {
		if s := f.header().Section(".debug_" + name); s != nil && s.Flags&elf.SHF_COMPRESSED != 0 {
			unpacked += s.Size
		}
	}
	if unpacked > mostUnpacked {
		return nil
	}
	content := func(name string) []byte {
		if s := f.header().Section(".debug_" + name); s != nil && s.Flags&elf.SHF_COMPRESSED != 0 {
			data, _ := s.Data()
			return data
		}
		return f.section(".debug_" + name)
	}
	data, err := dwarf.New(content("abbrev"), nil, nil, content("info"), content("line"), nil, content("ranges"), content("str"))
	if err != nil {
		return nil
	}
	for _, name := range names[5:] {
		_ = data.AddSection(".debug_"+name, content(name)) // it cannot fail
	}
	all := &units{data: data, read: map[dwarf.Offset]*unit{}, namesakes: f.namesakes}
	reader := data.Reader()
	for entry, _ := reader.Next(); entry != nil; entry, _ = reader.Next() {
		addRanges(&all.starts, data, entry, entry.Offset)
		reader.SkipChildren()
	}
	all.starts.sort()
	return all
}

func addRanges[T any](to *spans[T], data *dwarf.Data, entry *dwarf.Entry, value T) {
	ranges, _ := data.Ranges(entry)
	for _, r := range ranges {
		to.add(r[0], r[1], value)
	}
}

// places returns at least one: the outermost function at an address, and then those inlined there.
func (all *units) places(address uint64) []Place {
	if all == nil {
		return []Place{{}}
	}
	start, found := all.starts.find(address)
	if !found {
		return []Place{{}}
	}
	u := all.unitAt(start)
	places := []Place{{}}
	for depth, level := range u.functions {
		function, found := level.find(address)
		if !found {
			break
		}
		name := all.name(u, function.entry)
		if depth == 0 {
			places[0].Function = name
			continue
		}
		if name == "" || name == places[len(places)-1].Function { // a piece that was split off, and is back
			continue
		}
		if uint(function.file) < uint(len(u.files)) {
			places[len(places)-1].set(line{u.files[function.file], int(function.line)})
		}
		places = append(places, Place{Function: name})
	}
	innermost, _ := u.lines.find(address)
	places[len(places)-1].set(innermost)
	return places
}

func (p *Place) set(l line) {
	if l.file != nil {
		p.File, p.Line = l.file.Name, l.number
	}
}

// spell takes a name of the source, or a symbol: the functions that the compiler makes have no other.
func (u *unit) spell(name string) string {
	if u.program != "" && strings.HasPrefix(name, "MAIN__") {
		return u.program
	}
	if !strings.HasPrefix(name, "_Z") {
		name = withoutArguments(name)
	}
	return spell(name, u.isFortran && strings.Contains(name, "."))
}

// withoutArguments cuts those of a template off its name.
func withoutArguments(name string) string {
	if strings.HasPrefix(name, callOperator) {
		return callOperator
	}
	if strings.HasPrefix(name, "operator") {
		return name
	}
	name, _, _ = strings.Cut(name, "<")
	return name
}

func (all *units) unitAt(start dwarf.Offset) *unit {
	if u := all.read[start]; u != nil {
		return u
	}
	if all.spans > mostSpans {
		clear(all.read)
		all.spans = 0
	}
	u := &unit{scopes: map[dwarf.Offset]*scope{}}
	all.read[start] = u
	reader := all.data.Reader()
	reader.Seek(start)
	entry, _ := reader.Next()
	if entry == nil {
		return u
	}
	producer, _ := entry.Val(dwarf.AttrProducer).(string)
	u.isFortran = strings.Contains(producer, "Fortran")
	u.readLines(all.data, entry)
	if entry.Children {
		u.readFunctions(all.data, reader, 0, nil)
	}
	all.spans += len(u.lines) + len(u.scopes)
	for _, level := range u.functions {
		level.sort()
		all.spans += len(level)
	}
	return u
}

func (u *unit) readLines(data *dwarf.Data, entry *dwarf.Entry) {
	reader, _ := data.LineReader(entry)
	if reader == nil {
		return
	}
	var row, next dwarf.LineEntry
	for ; reader.Next(&next) == nil; row = next {
		if row.File != nil && !row.EndSequence {
			u.lines.add(row.Address, next.Address, line{row.File, row.Line})
		}
	}
	u.lines.sort()
	u.files = reader.Files()
}

// readFunctions reads the children of an entry, whose inlined functions are of the given depth.
func (u *unit) readFunctions(data *dwarf.Data, reader *dwarf.Reader, depth int, in *scope) {
	for entry, _ := reader.Next(); entry != nil && entry.Tag != 0; entry, _ = reader.Next() {
		inner := depth
		switch entry.Tag {
		case dwarf.TagSubprogram:
			u.addFunction(data, entry, 0)
			inner = 1
			if in != nil && in.tag != dwarf.TagSubprogram && mangledName(entry) == "" {
				u.scopes[entry.Offset] = in
			}
			if entry.Val(dwarf.AttrMainSubprogram) != nil {
				u.program, _ = entry.Val(dwarf.AttrName).(string)
			}
		case dwarf.TagInlinedSubroutine:
			u.addFunction(data, entry, depth)
			inner = depth + 1
		}
		if entry.Children {
			u.readFunctions(data, reader, inner, in.within(entry))
		}
	}
}

func (u *unit) addFunction(data *dwarf.Data, entry *dwarf.Entry, depth int) {
	if depth == len(u.functions) {
		u.functions = append(u.functions, nil)
	}
	file, _ := entry.Val(dwarf.AttrCallFile).(int64)
	line, _ := entry.Val(dwarf.AttrCallLine).(int64)
	addRanges(&u.functions[depth], data, entry, function{entry.Offset, int32(file), int32(line)})
}
