// Package symbols says what functions, files and lines an address of an ELF file belongs to.
//
// A [File] is mapped, so the scribes of a host share its pages. It reads nothing before it is asked, and of its debug
// information only the compilation units that it is asked about. What a file lacks is left empty.
package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// A Place is where an instruction comes from.
type Place struct {
	Function, File string
	Line           int
}

// A File is an executable or a shared library, or the debug file of one. It is not safe for concurrent use.
type File struct {
	// MostUnpacked bounds the bytes of debug information that are unpacked into memory. A file with more has none.
	MostUnpacked uint64
	// Caller is the program that has loaded a library, or nil. If that is in Fortran, it knows dgemm_ as dgemm.
	Caller *File

	path  string
	image []byte
	// header is that of this file, and described is the file with the most to say: this one, or its debug file.
	header    func() *elf.File
	described func() *File
	functions func() functions
	units     func() *units
	isFortran func() bool
	namesakes func() namesakes
}

// Open maps a file, which may then be removed. If it cannot, the result is a file that knows nothing.
func Open(path string) (*File, error) {
	image, err := mapFile(path)
	f := &File{path: path, image: image}
	f.header = sync.OnceValue(f.readHeader)
	f.described = sync.OnceValue(f.findDebugFile)
	f.functions = sync.OnceValue(f.readFunctions)
	f.namesakes = sync.OnceValue(f.readNamesakes)
	f.units = sync.OnceValue(func() *units { return readUnits(f.described(), f.MostUnpacked) })
	f.isFortran = sync.OnceValue(func() bool {
		return slices.ContainsFunc(f.Needs(), isFortranRuntime) || f.Caller != nil && f.Caller.isFortran()
	})
	return f, err
}

// Safely runs read, and gives up on it if a mapped file has been cut short meanwhile, or is damaged.
func Safely(read func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	read()
}

func (f *File) readHeader() *elf.File {
	header, err := elf.NewFile(bytes.NewReader(f.image))
	if err != nil {
		return new(elf.File)
	}
	return header
}

// section returns the bytes of a section as they lie in the file, or nil.
func (f *File) section(name string) []byte {
	s := f.header().Section(name)
	if s == nil || s.Type == elf.SHT_NOBITS || s.Offset > uint64(len(f.image)) || s.FileSize > uint64(len(f.image))-s.Offset {
		return nil
	}
	return f.image[s.Offset:][:s.FileSize]
}

// BuildID returns the digits by which the linker tells one build from another, or "".
func (f *File) BuildID() string {
	const noteHeader = 16
	note := f.section(".note.gnu.build-id")
	return hex.EncodeToString(note[min(noteHeader, len(note)):])
}

// Size returns the bytes of the file.
func (f *File) Size() int { return len(f.image) }

// HasSymbols reports whether it names the functions that it does not export.
func (f *File) HasSymbols() bool { return f.described().section(".symtab") != nil }

// LacksLines reports whether there may be debug information that is not read: it has been stripped, or is too large.
func (f *File) LacksLines() bool {
	hadSome := !f.HasSymbols() || f.section(".gnu_debuglink") != nil || f.described().section(".debug_info") != nil
	return hadSome && f.units() == nil
}

// findDebugFile looks where distributions install it, and where objcopy's link leads.
func (f *File) findDebugFile() *File {
	id := f.BuildID()
	if len(id) < 4 || f.section(".debug_info") != nil {
		return f
	}
	paths := []string{fmt.Sprintf("/usr/lib/debug/.build-id/%s/%s.debug", id[:2], id[2:])}
	if link, _, ok := bytes.Cut(f.section(".gnu_debuglink"), []byte{0}); ok {
		folder := filepath.Dir(f.path)
		paths = append(paths, filepath.Join(folder, string(link)), filepath.Join(folder, ".debug", string(link)))
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if separate, _ := Open(path); separate.BuildID() == id {
			return separate
		}
	}
	return f
}

// Start returns the first address of the function that holds the given one, which even a stripped file knows for its unwinder.
func (f *File) Start(address uint64) uint64 {
	// As linkers write it, the index has a header, and then two offsets from itself for each function: to its start, and to its rules.
	const header, entry = 12, 8
	index := f.section(".eh_frame_hdr")
	if len(index) < header || string(index[:4]) != "\x01\x1b\x03\x3b" {
		return address
	}
	origin := f.header().Section(".eh_frame_hdr").Addr
	start := func(i int) uint64 { return origin + uint64(int32(f.header().ByteOrder.Uint32(index[header+i*entry:]))) }
	above := firstAbove((len(index)-header)/entry, start, address)
	if above == 0 {
		return address
	}
	return start(above - 1)
}

// IsEntry reports whether the address lies in the function at which the kernel starts the program.
func (f *File) IsEntry(address uint64) bool { return f.Start(address) == f.header().Entry }

// Places returns where the instruction at an address comes from: its function with the line, and then each
// function that was inlined there. The first has no name if the file has none for it.
func (f *File) Places(address uint64) []Place {
	places := f.units().places(address)
	symbol := f.functions().symbolAt(address)
	// A symbol of C++ has its scopes even where the debug information has them in another unit.
	if places[0].Function == "" || strings.HasPrefix(symbol, "_Z") {
		places[0].Function = spell(symbol, f.isFortran())
		if module, procedure := splitModule(symbol, f.isFortran()); module != "" {
			places[0].Function = f.namesakes().tellApart(module, procedure)
		}
	}
	return places
}
