package stacks

import (
	"maps"
	"slices"

	"github.com/retrace-mpi/retrace/measure/record/internal/symbols"
)

// withTailCallers puts back, in frames from the innermost on, the functions that have left the stack before their callees.
//
// A compiler turns the last call of a function into a jump. Of main > step > solve, the stack then has only main > solve.
// But main's instruction still says that it has called step. That gives one function: those between it and solve stay lost.
func (t *Tree) withTailCallers(native []*named) (whole []*named) {
	var inner *named
	for _, n := range native {
		if callee := t.calleeOf(n); callee != nil && !callee.isFunctionOf(inner) {
			whole = append(whole, callee)
		}
		whole = append(whole, n)
		inner = n
	}
	return whole
}

// isFunctionOf reports whether another frame, which may be nil, is in the same function or in a piece that was split off it.
func (n *named) isFunctionOf(other *named) bool {
	return other != nil && other.object == n.object && (other.start == n.start || other.function() == n.function())
}

// calleeOf returns the function that a frame has called, without a line, or nil if that is not known.
func (t *Tree) calleeOf(n *named) *named {
	if n.knowsCallee || n.object == nil || n.role != ordinary {
		return n.callee
	}
	n.knowsCallee = true
	o := n.object
	var target symbols.Target
	symbols.Safely(func() {
		target = o.CalledBefore(n.at + 1)
		if target.Symbol != "" && o.library() == "" {
			o, target.Address = t.findOwn(target.Symbol)
		}
	})
	if target.Address != 0 {
		n.callee = t.nameNative(o, target.Address)
		n.callee.frames = []*frame{t.withoutLine(n.callee.frames[0])}
	}
	return n.callee
}

// findOwn looks for a function in the program's own objects. To read the symbols of all libraries would take too long.
func (t *Tree) findOwn(symbol string) (*object, uint64) {
	for _, number := range slices.Sorted(maps.Keys(t.objects)) {
		if o := t.objects[number]; o.library() == "" {
			if address := o.AddressOf(symbol); address != 0 {
				return o, address
			}
		}
	}
	return nil, 0
}
