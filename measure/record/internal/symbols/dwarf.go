package symbols

import "debug/dwarf"

// units are the compilation units of a file.
type units struct {
	data  *dwarf.Data
	spans spans[*unit]
}

type unit struct {
	entry *dwarf.Entry
	read  bool
	lines spans[Place]
	// functions has a level for each depth of inlining.
	functions []spans[*dwarf.Entry]
}

func readUnits(data *dwarf.Data) units {
	all := units{data: data}
	reader := data.Reader()
	for entry, _ := reader.Next(); entry != nil; entry, _ = reader.Next() {
		addRanges(&all.spans, data, entry, &unit{entry: entry})
		reader.SkipChildren()
	}
	all.spans.sort()
	return all
}

func addRanges[T any](to *spans[T], data *dwarf.Data, entry *dwarf.Entry, value T) {
	ranges, _ := data.Ranges(entry)
	for _, r := range ranges {
		to.add(r[0], r[1], value)
	}
}

// place returns the line of an address, and the innermost function there, to which that line belongs.
func (all units) place(address uint64) Place {
	u, found := all.spans.find(address)
	if !found {
		return Place{}
	}
	if !u.read {
		u.read = true
		u.readLines(all.data)
		reader := all.data.Reader()
		reader.Seek(u.entry.Offset)
		if entry, _ := reader.Next(); entry != nil && entry.Children {
			u.readFunctions(all.data, reader, 0)
		}
		for _, level := range u.functions {
			level.sort()
		}
	}
	place, _ := u.lines.find(address)
	for _, level := range u.functions {
		if function, found := level.find(address); found {
			place.Function = all.name(function)
		}
	}
	return place
}

func (u *unit) readLines(data *dwarf.Data) {
	reader, _ := data.LineReader(u.entry)
	if reader == nil {
		return
	}
	var row, next dwarf.LineEntry
	for ; reader.Next(&next) == nil; row = next {
		if row.File != nil && !row.EndSequence {
			u.lines.add(row.Address, next.Address, Place{File: row.File.Name, Line: row.Line})
		}
	}
	u.lines.sort()
}

// readFunctions reads the children of an entry, whose inlined functions are of the given depth.
func (u *unit) readFunctions(data *dwarf.Data, reader *dwarf.Reader, depth int) {
	for entry, _ := reader.Next(); entry != nil && entry.Tag != 0; entry, _ = reader.Next() {
		inner := depth
		if entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine {
			level := depth
			if entry.Tag == dwarf.TagSubprogram {
				level = 0
			}
			if level == len(u.functions) {
				u.functions = append(u.functions, nil)
			}
			addRanges(&u.functions[level], data, entry, entry)
			inner = level + 1
		}
		if entry.Children {
			u.readFunctions(data, reader, inner)
		}
	}
}

// name returns a function's name: the mangled one of C++, which has its class, or else that of the source.
// An inlined or defined function has it from the entry that it refers to.
func (all units) name(entry *dwarf.Entry) string {
	const longestChain = 8
	reader := all.data.Reader()
	for i := 0; entry != nil && i < longestChain; i++ {
		if mangled, _ := entry.Val(dwarf.AttrLinkageName).(string); len(mangled) > 2 && mangled[:2] == "_Z" {
			return mangled
		}
		if name, ok := entry.Val(dwarf.AttrName).(string); ok {
			return name
		}
		origin, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !ok {
			origin, ok = entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
		}
		if !ok {
			break
		}
		reader.Seek(origin)
		entry, _ = reader.Next()
	}
	return ""
}
