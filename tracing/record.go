package tracing

import (
	"encoding/binary"
	"math"
)

// A stream is packed as one record for each action. Programs repeat themselves
// but for the length of their computations and the sizes and tags of their
// messages, so most records are 12 bytes that refer to a shared action:
//
//	head   4 bytes   the form, two flags, and the ActionID of a shared action
//	value  8 bytes   by the form: flops, seconds, the Offsets, or the length of the body
//	line   4 bytes   only with hasLine; without, it is the line after that of the record before
//	site   4 bytes   only with hasCall
//	took   8 bytes   only with hasCall
//	body             only in the inline form: the whole action, as appendAction writes it
//
// An action is inline when the table of shared ones is full. That keeps memory
// bounded when every action differs.
const (
	flopsForm head = iota
	secondsForm
	sharedForm
	inlineForm

	formMask head = 0b0011
	hasLine  head = 0b0100
	hasCall  head = 0b1000
	idShift       = 4

	baseSize, lineSize, callSize = 12, 4, 12
	// maxFixedSize is the size of the longest record, not counting a body.
	maxFixedSize = baseSize + lineSize + callSize
)

// A head is the first word of a record.
type head uint32

// callStart returns where a record's call is, and fixedSize where its body is. The flags are placed to spare a branch.
func (h head) callStart() int { return baseSize + int(h&hasLine) }
func (h head) fixedSize() int { return h.callStart() + int(h&hasCall)*callSize/int(hasCall) }

// An ActionID is an index into [Contents.Actions].
type ActionID uint32

// maxSharedActions is the number of ids that a head can hold.
const maxSharedActions = 1 << (32 - idShift)

// Offsets are what tells an action from the shared one that it refers to: Count adds to the
// count of a send or a receive, and Tag to the tag of such an action, of a wait or of a test.
type Offsets struct {
	Count uint32
	Tag   Tag
}

// MaxCount bounds the Count of [Offsets]. With elements of any size, so many stay within [MaxBytes].
const MaxCount = MaxBytes / (MaxElementSize + 1)

// TakeOffsets moves the count and the tag out of a, so that many lines can share what is left.
// An unknown count, a huge one and a wildcard stay.
func TakeOffsets(a *Action) (offsets Offsets) {
	isMessage := a.Kind.IsSend() || a.Kind.IsRecv()
	if count := a.messageCount(); isMessage && *count > 0 && *count <= MaxCount {
		offsets.Count = uint32(*count)
		*count = 0
	}
	if a.Tag > 0 && (isMessage || a.Kind.IsCompletion()) {
		offsets.Tag = a.Tag
		a.Tag = 0
	}
	return offsets
}

// AddTo undoes [TakeOffsets].
func (o Offsets) AddTo(a *Action) {
	a.Tag += o.Tag
	*a.messageCount() += int64(o.Count)
}

// messageCount returns the one count of a send or of a receive.
func (a *Action) messageCount() *int64 {
	if a.Dst == NoRank {
		return &a.RecvCount
	}
	return &a.SendCount
}

// marks returns all the booleans of an action, which an inline one holds as bits.
func (a *Action) marks() [12]*bool {
	return [...]*bool{&a.Spared, &a.Unmet, &a.InSeconds, &a.InPlace, &a.UserDefined, &a.NonCommutative, &a.Wildcard, &a.Idle, &a.Waits,
		&a.Exclusive, &a.NoCheck, &a.Spins}
}

// appendAction writes all of an action. Equal actions give equal bytes, so these also serve as its key.
func appendAction(b []byte, a *Action) []byte {
	marks := 0
	for i, mark := range a.marks() {
		if *mark {
			marks |= 1 << i
		}
	}
	b = appendNumber(append(b, byte(a.Kind), byte(a.Target)), marks)
	for _, n := range [...]int64{
		int64(a.Comm), int64(a.Region), int64(a.Src), int64(a.Dst), int64(a.Root), int64(a.Tag), int64(a.RecvTag), int64(a.Handle),
		int64(a.SendType), int64(a.RecvType), a.SendCount, a.RecvCount, int64(math.Float64bits(a.Amount)), a.Number, int64(a.Thread),
	} {
		b = binary.AppendVarint(b, n)
	}
	if a.Extra == nil {
		return b
	}
	appendBlock := func(b []byte, block Block) []byte { return appendNumber(appendNumber(b, block.Peer), block.Count) }
	b = appendList(b, a.Extra.SendCounts, appendNumber)
	b = appendList(b, a.Extra.RecvCounts, appendNumber)
	b = appendList(b, a.Extra.Sends, appendBlock)
	b = appendList(b, a.Extra.Recvs, appendBlock)
	b = appendList(b, a.Extra.Handles, appendNumber)
	b = appendList(b, a.Extra.Group, appendNumber)
	b = appendText(b, a.Extra.Site.File)
	b = appendNumber(b, a.Extra.Site.Line)
	b = appendNumber(b, int64(math.Float64bits(a.Extra.Began)))
	return appendText(b, a.Extra.Call)
}

func appendNumber[T ~int | ~int32 | ~int64](b []byte, n T) []byte {
	return binary.AppendVarint(b, int64(n))
}

func appendText(b []byte, text string) []byte { return append(appendNumber(b, len(text)), text...) }

// appendList gives a nil list the length -1, since it does not mean what an empty one does.
func appendList[T any](b []byte, list []T, appendItem func([]byte, T) []byte) []byte {
	if list == nil {
		return appendNumber(b, -1)
	}
	b = appendNumber(b, len(list))
	for _, item := range list {
		b = appendItem(b, item)
	}
	return b
}

// A body reads the bytes that appendAction wrote.
type body struct {
	bytes []byte
	at    int
}

func (b *body) number() int64 {
	// Most take one byte, whose lowest bit is the sign.
	if first := b.bytes[b.at]; first < 0x80 {
		b.at++
		return int64(first>>1) ^ -int64(first&1)
	}
	n, length := binary.Varint(b.bytes[b.at:])
	b.at += length
	return n
}

func (b *body) text() string {
	length := int(b.number())
	b.at += length
	return string(b.bytes[b.at-length : b.at])
}

func readList[T any](b *body, readItem func() T) []T {
	length := b.number()
	if length < 0 {
		return nil
	}
	list := make([]T, length)
	for i := range list {
		list[i] = readItem()
	}
	return list
}

// readAction undoes appendAction. The Extra is a new one, which its reader may keep.
func readAction(bytes []byte) Action {
	kind, target := Kind(bytes[0]), Target(bytes[1])
	b := body{bytes: bytes, at: 2}
	marks := b.number()
	a := Action{
		Kind: kind, Target: target,
		Comm: CommID(b.number()), Region: RegionID(b.number()),
		Src: Rank(b.number()), Dst: Rank(b.number()), Root: Rank(b.number()),
		Tag: Tag(b.number()), RecvTag: Tag(b.number()), Handle: Handle(b.number()),
		SendType: Datatype(b.number()), RecvType: Datatype(b.number()), SendCount: b.number(), RecvCount: b.number(),
		Amount: math.Float64frombits(uint64(b.number())), Number: b.number(), Thread: Thread(b.number()),
	}
	for i, mark := range a.marks() {
		*mark = marks>>i&1 != 0
	}
	if b.at == len(bytes) {
		return a
	}
	block := func() Block { return Block{Peer: Rank(b.number()), Count: b.number()} }
	a.Extra = &Extra{
		SendCounts: readList(&b, b.number), RecvCounts: readList(&b, b.number),
		Sends: readList(&b, block), Recvs: readList(&b, block),
		Handles: readList(&b, func() Handle { return Handle(b.number()) }),
		Group:   readList(&b, func() Rank { return Rank(b.number()) }),
		Site:    Position{File: b.text(), Line: int(b.number())},
		Began:   math.Float64frombits(uint64(b.number())),
		Call:    b.text(),
	}
	return a
}
