package ring

import (
	"bytes"
	"sync/atomic"
	"time"
	"unsafe"
)

// A NoteType says what a note describes.
type NoteType uint16

// The types of note.
const (
	Object     NoteType = iota // the file in the text has been loaded, and has this Number from now on
	PythonCode                 // the texts are the function and the file of the code whose key is Value
	CallStack                  // the stack of a call has this Number from now on
	Sample                     // a thread of the team Number ran there at the time Value; it stands for Ticks of the given Length
	Sleep                      // a thread of the team Number was off its core for Length, in a call from there
	RegionEnd                  // a long parallel region of OpenMP has ended, which a thread of the team Number began there
	TeamEnd                    // the thread that had the team Number has ended
	HelperEnd                  // the helper of that Number has ended, after its [Note.Life]
)

// NoteFlags are facts about an object or a stack.
type NoteFlags uint16

// The flags of notes.
const (
	Program     NoteFlags = 1 << iota // the object is the executable
	Recorder                          // it is the recorder
	Interpreter                       // it holds CPython, whose frames can be read
	Helper                            // the thread has never called MPI; Number is its own, and its team is 0
	CutShort                          // the stack lacks its outer frames
	BesideCall                        // the thread that the helper works for is in MPI
)

// Stacks is how many numbers there are for the stacks of calls.
const Stacks = 1 << 16

// The states of a note's place.
const (
	vacant = iota
	_
	posted
)

// A Note is what any thread may post at any time, even in a signal handler.
//
// A team is the threads whose samples divide the same computations: one that calls MPI, and for team 0 also the helpers.
type Note struct {
	state atomic.Uint32
	// position is how many records had been written before it.
	ticket, position uint32

	Type         NoteType
	Flags        NoteFlags
	Number       uint32
	count, Ticks uint16
	Value        uint64
	Length       time.Duration
	call         [56]byte
	frames       [244]Frame
}

// Has reports whether the flag is set.
func (n *Note) Has(flag NoteFlags) bool { return n.Flags&flag != 0 }

// Frames returns the native frames of a stack from the innermost on, and then those of Python likewise.
func (n *Note) Frames() []Frame { return n.frames[:min(int(n.count), len(n.frames))] }

// Call returns the MPI function of a [CallStack].
func (n *Note) Call() string {
	name, _, _ := bytes.Cut(n.call[:], []byte{0})
	return string(name)
}

func (n *Note) text() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&n.frames)), unsafe.Sizeof(n.frames))
}

// Texts returns the strings that lie in place of the frames.
func (n *Note) Texts() (first, second string) {
	a, rest, _ := bytes.Cut(n.text(), []byte{0})
	b, _, _ := bytes.Cut(rest, []byte{0})
	return string(a), string(b)
}

// A Life is that of a thread which has never called MPI.
type Life struct {
	// Thread is the recorder's number for it, or 0, and Handle that by which it is joined.
	Thread, Handle Handle
	// Between two dates, it has run and waited for a core.
	Began, Ended, Ran, Waited time.Duration
}

// Life returns what lies in place of the frames of a [HelperEnd].
func (n *Note) Life() *Life { return (*Life)(unsafe.Pointer(&n.frames)) }

// SetStack fills in a stack as the recorder does.
func (n *Note) SetStack(call string, frames ...Frame) {
	copy(n.call[:], call+"\x00")
	n.count = uint16(copy(n.frames[:], frames))
}

// SetTexts fills in the texts as the recorder does.
func (n *Note) SetTexts(first, second string) { copy(n.text(), first+"\x00"+second+"\x00") }

// A Frame is an object's number above an address in its file, or the key of Python code above a line.
type Frame uint64

// The parts of a frame.
const (
	AddressBits       = 48
	LineBits          = 22
	CalledFromC Frame = 1 << 62 // the interpreter has been entered for it
	Python      Frame = 1 << 63
)

// Native returns the parts of a frame that is not of Python. The address lies within an instruction.
func (f Frame) Native() (object uint32, address uint64) {
	return uint32(f >> AddressBits), uint64(f) % (1 << AddressBits)
}

// Code returns the parts of a frame of Python.
func (f Frame) Code() (key uint64, line int) {
	return uint64(f&^(Python|CalledFromC)) >> LineBits, int(f % (1 << LineBits))
}
