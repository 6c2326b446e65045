package html

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// callData is the call tree in columns of whole numbers, which compress well. Each
// list has an entry for each node, depth first. The scripts add up the callees' times.
type callData struct {
	Depths []int `json:"depths"`
	// Names and Places are numbers of Texts.
	Names  []int32 `json:"names"`
	Places []int32 `json:"places"`
	// Times has a node's own in each class, and Critical its own on the critical path.
	Times    [len(classes)][]int64 `json:"times"`
	Critical []int64               `json:"critical"`
	// Unit is that of Times, in seconds of the mean rank.
	Unit float64 `json:"unit"`
	textTable

	// whole is the time of the root. Nodes no heavier than least are summed.
	whole analysis.Tally
	least float64
}

const (
	// maxNodes bounds the nodes that are shown by themselves.
	maxNodes = 100_000
	// callUnits is the units in the whole time, and in the critical path.
	callUnits = 1e9
)

// newCallData returns nil if there is no tree to show.
func newCallData(r *analysis.Report) *callData {
	if !hasCalls(r) {
		return nil
	}
	root := callRoot(r)
	d := &callData{Unit: root.Total.Seconds / float64(len(r.Ranks)) / callUnits, textTable: newTextTable(), whole: root.Total}
	if weights := d.appendWeights(nil, root); len(weights) > maxNodes {
		slices.Sort(weights)
		d.least = weights[len(weights)-maxNodes-1]
	}
	d.add(root, 0)
	return d
}

func hasCalls(r *analysis.Report) bool {
	return slices.ContainsFunc(r.CallTree, func(n *analysis.CallNode) bool { return n.Total.Seconds > 0 })
}

// callRoot puts the outermost functions under one node, and under their jobs if there are several.
func callRoot(r *analysis.Report) *analysis.CallNode {
	const name = "all ranks"
	if len(r.Jobs) == 1 {
		return callerOf(name, r.CallTree)
	}
	byJob := map[string][]*analysis.CallNode{}
	for _, node := range r.CallTree {
		byJob[node.Job] = append(byJob[node.Job], node)
	}
	var jobs []*analysis.CallNode
	for _, job := range r.Jobs {
		jobs = append(jobs, callerOf("job "+job.Name, byJob[job.Name]))
		delete(byJob, job.Name) // jobs of one name are summed
	}
	return callerOf(name, jobs)
}

func callerOf(name string, callees []*analysis.CallNode) *analysis.CallNode {
	caller := &analysis.CallNode{FunctionTally: analysis.FunctionTally{Function: name}, Callees: callees}
	for _, callee := range callees {
		caller.Total.Add(callee.Total)
	}
	return caller
}

// weight is a node's share of all time or of the critical path, whichever is larger. No callee outweighs its caller.
func (d *callData) weight(node *analysis.CallNode) float64 {
	return max(ratio(node.Total.Seconds, d.whole.Seconds), ratio(node.Total.Critical, d.whole.Critical))
}

func (d *callData) appendWeights(weights []float64, node *analysis.CallNode) []float64 {
	for _, callee := range node.Callees {
		weights = d.appendWeights(append(weights, d.weight(callee)), callee)
	}
	return weights
}

func (d *callData) add(node *analysis.CallNode, depth int) {
	d.Depths = append(d.Depths, depth)
	d.Names = append(d.Names, d.number(functionName(&node.FunctionTally)))
	d.Places = append(d.Places, d.number(functionPlace(&node.FunctionTally)))
	for i, c := range classes {
		d.Times[i] = append(d.Times[i], int64(math.Round(callUnits*node.Own.Of(c.Class)/d.whole.Seconds)))
	}
	d.Critical = append(d.Critical, int64(math.Round(callUnits*ratio(node.Own.Critical, d.whole.Critical))))

	var light analysis.CallNode
	lightCount := 0
	for _, callee := range node.Callees {
		switch weight := d.weight(callee); {
		case weight > d.least:
			d.add(callee, depth+1)
		case weight > 0:
			light.Own.Add(callee.Total)
			lightCount++
		}
	}
	if lightCount > 0 {
		light.Function = human.Count(lightCount, "small callee")
		d.add(&light, depth+1)
	}
}

func functionName(f *analysis.FunctionTally) string {
	return cmp.Or(f.Function, f.File, "an unknown function")
}

// functionPlace gives the file and the line or, for want of them, the library.
func functionPlace(f *analysis.FunctionTally) string {
	if f.File == "" {
		return f.Library
	}
	return tracing.Position{File: filepath.Base(f.File), Line: f.Line}.String()
}
