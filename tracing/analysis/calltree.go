package analysis

import (
	"cmp"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A FunctionTally is the time of a function, or of one of its lines, over all ranks.
type FunctionTally struct {
	Job      string `json:"job"`
	Function string `json:"function,omitzero"`
	File     string `json:"file,omitzero"`
	// Line is, for a whole function, the one that takes longest with its callees.
	Line int `json:"line,omitzero"`
	// Library is "" for the program's own code.
	Library string `json:"library,omitzero"`
	// Own is its computation and the calls of MPI that it makes itself. Total adds that of all that
	// it calls, once even under recursion. Their Counts are of the calls of MPI.
	Own   Tally `json:"own"`
	Total Tally `json:"total"`
}

// A CallNode is a function on one call path. The calls of MPI are leaves of their own, so a function's Own is only its computation.
type CallNode struct {
	FunctionTally
	// Action is the kind of a leaf, whose Function is the name in MPI, or "compute before" in a trace without samples.
	Action string
	// Callees has the longest first.
	Callees []*CallNode
}

// mpiLibrary is the Library of the calls of MPI.
const mpiLibrary = "MPI"

// A functionKey tells apart the functions of a replay, or their lines.
type functionKey struct {
	job  tracing.JobID
	site tracing.Site
}

func lineOf(job tracing.JobID, f *tracing.Frame) functionKey {
	return functionKey{job, tracing.Site{Function: f.Function, File: f.File, Line: f.Line, Library: f.Library}}
}

func functionOf(job tracing.JobID, f *tracing.Frame) functionKey {
	key := lineOf(job, f)
	key.site.Line = 0
	return key
}

func (p *Profiler) newTally(key functionKey) FunctionTally {
	return FunctionTally{Job: p.run.Jobs[key.job].Name, Function: key.site.Function, File: key.site.File, Line: key.site.Line, Library: key.site.Library}
}

// calls returns the entry's tally with a count of its calls of MPI.
func (e *ledgerEntry) calls() Tally {
	t := e.Tally
	if e.isSampled || e.kind.Function() == "" {
		t.Count = 0
	}
	return t
}

// sumBy returns the own and the total time of each key that the frames have, the longest own time first.
func (p *Profiler) sumBy(entries []ledgerEntry, keyOf func(tracing.JobID, *tracing.Frame) functionKey) (sums []FunctionTally) {
	places := map[functionKey]int{}
	// latest holds, for each sum, one more than the index of the entry that was last added to it.
	var latest []int
	for i := range entries {
		e := &entries[i]
		for f := e.scope.Path; f != nil; f = f.Outer {
			key := keyOf(e.job, f)
			place, known := places[key]
			if !known {
				place = len(sums)
				places[key] = place
				sums = append(sums, p.newTally(key))
				latest = append(latest, 0)
			}
			if f == e.scope.Path {
				sums[place].Own.Add(e.calls())
			}
			if latest[place] != i+1 {
				latest[place] = i + 1
				sums[place].Total.Add(e.calls())
			}
		}
	}
	slices.SortStableFunc(sums, func(a, b FunctionTally) int {
		return cmp.Or(cmp.Compare(b.Own.Seconds, a.Own.Seconds), cmp.Compare(b.Total.Seconds, a.Total.Seconds))
	})
	return sums
}

// functions returns the time of each function and of each line.
func (p *Profiler) functions(entries []ledgerEntry) (functions, lines []FunctionTally) {
	functions, lines = p.sumBy(entries, functionOf), p.sumBy(entries, lineOf)
	identify := func(t *FunctionTally) [4]string { return [...]string{t.Job, t.Function, t.File, t.Library} }
	longest := map[[4]string]*FunctionTally{}
	for i := range lines {
		line := &lines[i]
		if known := longest[identify(line)]; line.Line > 0 && (known == nil || line.Total.Seconds > known.Total.Seconds) {
			longest[identify(line)] = line
		}
	}
	for i := range functions {
		if line := longest[identify(&functions[i])]; line != nil {
			functions[i].Line = line.Line
		}
	}
	return functions, lines
}

// A treeBuilder makes a call tree, under a root that stands for no function.
type treeBuilder struct {
	*Profiler
	root  CallNode
	nodes map[nodeKey]*CallNode
	// byLine holds the seconds of each node's lines.
	byLine map[nodeLine]float64
}

type nodeKey struct {
	caller *CallNode
	functionKey
}

type nodeLine struct {
	node *CallNode
	line int
}

// callTree returns the outermost functions of all jobs, with all that they call.
func (p *Profiler) callTree(entries []ledgerEntry) []*CallNode {
	b := treeBuilder{Profiler: p, nodes: map[nodeKey]*CallNode{}, byLine: map[nodeLine]float64{}}
	for i := range entries {
		b.add(&entries[i])
	}
	byTotal := func(a, b *CallNode) int { return cmp.Compare(b.Total.Seconds, a.Total.Seconds) }
	for _, node := range b.nodes {
		slices.SortStableFunc(node.Callees, byTotal)
	}
	slices.SortStableFunc(b.root.Callees, byTotal)
	return b.root.Callees
}

func (b *treeBuilder) add(e *ledgerEntry) {
	t, node := e.calls(), &b.root
	for _, f := range e.scope.Path.Frames() {
		node = b.callee(node, functionOf(e.job, f))
		node.Total.Add(t)
		if f.Line > 0 {
			b.byLine[nodeLine{node, f.Line}] += t.Seconds
		}
		if node.Line == 0 || b.byLine[nodeLine{node, f.Line}] > b.byLine[nodeLine{node, node.Line}] {
			node.Line = f.Line
		}
	}
	if !e.isSampled || node == &b.root {
		leaf := tracing.Site{Function: e.kind.String()}
		if e.scope.Before {
			leaf.Function += " before"
		} else if !e.isSampled && e.kind.Function() != "" {
			leaf = tracing.Site{Function: e.kind.Function(), Library: mpiLibrary}
		}
		node = b.callee(node, functionKey{e.job, leaf})
		node.Action = cmp.Or(node.Action, e.kind.String())
		node.Total.Add(t)
	}
	node.Own.Add(t)
}

func (b *treeBuilder) callee(caller *CallNode, function functionKey) *CallNode {
	key := nodeKey{caller, function}
	if b.nodes[key] == nil {
		b.nodes[key] = &CallNode{FunctionTally: b.newTally(function)}
		caller.Callees = append(caller.Callees, b.nodes[key])
	}
	return b.nodes[key]
}
