package symbols

import (
	"debug/dwarf"
	"strings"
)

// A scope is a namespace, a class, a module or a function in which others are declared.
type scope struct {
	tag   dwarf.Tag
	entry dwarf.Offset
	name  string
	outer *scope
}

// within returns the scope of the children of an entry that lies in s, which may be nil.
func (s *scope) within(entry *dwarf.Entry) *scope {
	switch entry.Tag {
	case dwarf.TagNamespace, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType, dwarf.TagModule, dwarf.TagSubprogram:
		name, _ := entry.Val(dwarf.AttrName).(string)
		return &scope{entry.Tag, entry.Offset, name, s}
	}
	return s
}

// name spells the function of an entry. One that is inlined or defined has its name from the entry that it refers to.
func (all *units) name(u *unit, offset dwarf.Offset) string { return all.nameWithin(u, offset, 0) }

// nameWithin has followed so many references, which damaged entries may lead in a circle.
func (all *units) nameWithin(u *unit, offset dwarf.Offset, references int) string {
	const longestChain = 16
	reader := all.data.Reader()
	reader.Seek(offset)
	entry, _ := reader.Next()
	if entry == nil || references > longestChain {
		return ""
	}
	if mangled := mangledName(entry); mangled != "" {
		return u.spell(mangled)
	}
	if name, ok := entry.Val(dwarf.AttrName).(string); ok {
		return all.qualify(u, u.spell(name), u.scopes[offset], references)
	}
	for _, attribute := range [...]dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification} {
		if other, refers := entry.Val(attribute).(dwarf.Offset); refers {
			return all.nameWithin(u, other, references+1)
		}
	}
	return ""
}

// mangledName returns that of C++, which has the function's scopes. Lambdas and others that only one unit can call have none.
func mangledName(entry *dwarf.Entry) string {
	if mangled, _ := entry.Val(dwarf.AttrLinkageName).(string); strings.HasPrefix(mangled, "_Z") {
		return mangled
	}
	return ""
}

// qualify puts its scopes before a name, as the demangler would.
func (all *units) qualify(u *unit, name string, s *scope, references int) string {
	for ; s != nil; s = s.outer {
		switch own := withoutArguments(s.name); {
		case s.tag == dwarf.TagModule:
			return all.namesakes().tellApart(own, name)
		case s.tag == dwarf.TagSubprogram:
			return strings.TrimPrefix(all.nameWithin(u, s.entry, references+1)+"::"+name, "::")
		case own != "":
			name = own + "::" + name
		case s.tag != dwarf.TagNamespace && strings.HasPrefix(name, callOperator):
			name = lambda + name[len(callOperator):]
		}
	}
	return name
}
