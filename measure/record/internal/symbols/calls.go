package symbols

import (
	"bytes"
	"debug/elf"
	"strings"
)

// A Target is the function that an instruction calls: the address of one in the same file, or a symbol for the linker to find.
type Target struct {
	Address uint64
	Symbol  string
}

// CalledBefore returns the target of the call that returns to an address. It is zero unless the instruction itself names it.
func (f *File) CalledBefore(returnAddress uint64) Target {
	order := f.header().ByteOrder
	var address uint64
	switch code, _ := f.code(returnAddress-5, 5); {
	case code == nil:
		return Target{}
	case f.header().Machine == elf.EM_X86_64 && code[0] == 0xe8: // call, and a distance in 32 bits
		address = returnAddress + uint64(int32(order.Uint32(code[1:])))
	case f.header().Machine == elf.EM_AARCH64 && returnAddress%4 == 0 && code[4]>>2 == 0b100101: // bl, and one in 26 bits of words
		address = returnAddress - 4 + uint64(int32(order.Uint32(code[1:])<<6)>>4)
	default:
		return Target{}
	}
	switch code, section := f.code(address, 1); {
	case strings.Contains(section, "plt"):
		return Target{Symbol: f.linkedAt(address)}
	case code != nil && f.Start(address) == address: // or else the bytes only look like a call
		return Target{Address: address}
	}
	return Target{}
}

// code returns so many bytes of instructions at an address and the name of their section, or nil.
func (f *File) code(address, size uint64) (code []byte, section string) {
	for _, s := range f.header().Sections {
		offset := address - s.Addr
		if s.Flags&elf.SHF_EXECINSTR == 0 || offset >= s.Size {
			continue
		}
		if all := f.section(s.Name); offset+size <= uint64(len(all)) {
			return all[offset:][:size], s.Name
		}
	}
	return nil, ""
}

// linkedAt returns the symbol of an entry of x86-64's procedure linkage table, or "". The
// entry jumps to the address in a slot, and a relocation says what the linker is to put there.
func (f *File) linkedAt(entry uint64) string {
	const endbr64, bnd, jump, jumpSize, relocationSize = "\xf3\x0f\x1e\xfa", "\xf2", "\xff\x25", 6, 24
	for _, prefix := range []string{endbr64, bnd} {
		if code, _ := f.code(entry, uint64(len(prefix))); string(code) == prefix {
			entry += uint64(len(prefix))
		}
	}
	code, _ := f.code(entry, jumpSize)
	if f.header().Machine != elf.EM_X86_64 || !bytes.HasPrefix(code, []byte(jump)) {
		return ""
	}
	order := f.header().ByteOrder
	slot := entry + jumpSize + uint64(int32(order.Uint32(code[len(jump):])))
	symbols, names := f.table(".dynsym")
	for _, section := range []string{".rela.plt", ".rela.dyn"} {
		for list := f.section(section); len(list) >= relocationSize; list = list[relocationSize:] {
			if order.Uint64(list) != slot {
				continue
			}
			if at := uint64(elf.R_SYM64(order.Uint64(list[8:]))) * elf.Sym64Size; at+elf.Sym64Size <= uint64(len(symbols)) {
				return string(textAt(names, uint64(order.Uint32(symbols[at:]))))
			}
		}
	}
	return ""
}

// AddressOf returns that of the function of a symbol, or 0 if the file does not define it.
func (f *File) AddressOf(symbol string) uint64 {
	all := f.functions()
	wanted := append([]byte(symbol), 0)
	for _, s := range all.spans {
		if all.begins(s, wanted) {
			return s.low
		}
	}
	return 0
}
