package symbols

import (
	"bytes"
	"debug/elf"
	"slices"
)

// The tables of symbols and of needed libraries are read where they are mapped. Package elf would
// copy them and make a string of every name, which for a library of C++ takes most of a scribe's start.

// table returns the entries of a 64-bit section, and the strings that they refer to.
func (f *File) table(name string) (entries, texts []byte) {
	header := f.header()
	s := header.Section(name)
	if s == nil || header.Class != elf.ELFCLASS64 || int(s.Link) >= len(header.Sections) {
		return nil, nil
	}
	return f.section(name), f.section(header.Sections[s.Link].Name)
}

func textAt(texts []byte, offset uint64) []byte {
	text, _, _ := bytes.Cut(texts[min(offset, uint64(len(texts))):], []byte{0})
	return text
}

// Needs returns the libraries that the file is linked with.
func (f *File) Needs() (names []string) {
	const entrySize = 16 // a tag and a value
	order := f.header().ByteOrder
	for entries, texts := f.table(".dynamic"); len(entries) >= entrySize; entries = entries[entrySize:] {
		if elf.DynTag(order.Uint64(entries)) == elf.DT_NEEDED {
			names = append(names, string(textAt(texts, order.Uint64(entries[8:]))))
		}
	}
	return names
}

// functions are the symbols of a file's functions, each as the offset of its name.
type functions struct {
	spans spans[uint32]
	names []byte
}

func (f *File) readFunctions() functions {
	entries, names := f.described().table(".symtab")
	if entries == nil {
		entries, names = f.table(".dynsym")
	}
	all := functions{spans: make(spans[uint32], 0, len(entries)/elf.Sym64Size), names: names}
	order := f.header().ByteOrder
	for ; len(entries) >= elf.Sym64Size; entries = entries[elf.Sym64Size:] {
		symbol := elf.Sym64{Name: order.Uint32(entries), Info: entries[4], Shndx: order.Uint16(entries[6:]), Value: order.Uint64(entries[8:]), Size: order.Uint64(entries[16:])}
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && elf.SectionIndex(symbol.Shndx) != elf.SHN_UNDEF {
			all.spans.add(symbol.Value, symbol.Value+symbol.Size, symbol.Name)
		}
	}
	all.spans.sort()
	return all
}

func (all functions) name(s span[uint32]) []byte { return textAt(all.names, uint64(s.value)) }

func (all functions) begins(s span[uint32], prefix []byte) bool {
	return int(s.value) < len(all.names) && bytes.HasPrefix(all.names[s.value:], prefix)
}

// symbolAt returns "" if no function holds the address. Of the names of one, the programmer's is the plainest: malloc, and not __libc_malloc.
func (all functions) symbolAt(address uint64) string {
	var plainest []byte
	before := all.spans[:firstAbove(len(all.spans), func(i int) uint64 { return all.spans[i].low }, address)]
	for _, s := range slices.Backward(before) {
		if s.low != before[len(before)-1].low {
			break
		}
		if address < s.high && (plainest == nil || isPlainer(all.name(s), plainest)) {
			plainest = all.name(s)
		}
	}
	return string(plainest)
}

func isPlainer(a, b []byte) bool {
	if reserved := bytes.HasPrefix(b, []byte("_")); reserved != bytes.HasPrefix(a, []byte("_")) {
		return reserved
	}
	return len(a) < len(b) || len(a) == len(b) && bytes.Compare(a, b) < 0
}

// MPIFunctions returns those that the file has of its own, as a profiling layer does.
func (f *File) MPIFunctions() (names []string) {
	all := f.functions()
	for _, s := range all.spans {
		if all.begins(s, []byte("MPI")) {
			names = append(names, string(all.name(s)))
		}
	}
	return names
}
