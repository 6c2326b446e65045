// Package maxmin divides the capacity of resources among flows, max-min fairly,
// and says when each flow ends.
//
// # The problem
//
// A [Flow] is a transfer or a computation, with some work to do. It runs at a rate, and does that much work
// per second. A [Resource] is a link or a processor. A flow loads each resource that it uses with its weight
// there times its rate. Rates are max-min fair when no resource is loaded beyond its capacity, and each flow
// is at its own bound or has the highest rate on some full resource, which is its bottleneck.
//
// The textbook way to find them is progressive filling: raise all rates together from 0, and freeze
// each flow when it reaches its bound or one of its resources is full. With weights of 1:
//
//	link X, capacity 10: flows a and b
//	link Y, capacity  4: flows b and c
//
// Y is full first, when all three run at 2. That freezes b and c. Then a rises alone to the 8 that b leaves of X.
// We say that Y holds b and c, that X holds a, and that b is a cross flow of X: it uses X, but is held elsewhere.
//
// # Solving it again after each event
//
// A replay starts or ends a few flows, calls [Solver.Solve], asks [Solver.Next] when the first flow will end, and
// moves there with [Solver.Advance], millions of times. Filling from 0 each time would cost as much as there
// are flows. So the solver keeps the last solution, and repairs only what an event disturbs.
//
// Say that c ends. Y is queued and settled: it now has 4 for b alone. It tells X that b's rate has risen by 2.
// X is queued in turn, and finds that its cross flows leave 6 for a. No other resource is looked at. Had Y a
// capacity of 7, b would have risen to 7, above the 3 that this leaves for a. That is not fair, so X would take b
// over, and hold both at 5. Each step is one of these: a new rate for all the flows of one bottleneck, or a flow that moves to another.
//
// A resource is handled in the cheapest of three ways that its state allows:
//
//   - If it could serve all its flows at the rates that they have reserved, it holds nobody back, and is
//     only a list and a sum. Any other resource is tight (reserve.go).
//   - A few flows that contend only with each other are a component, and are solved
//     from 0 by progressive filling (component.go).
//   - A tight resource of anything larger gets the state of a bottleneck. The flows that it holds share one rate and
//     one virtual clock, so a new rate is one update however many they are (bottleneck.go). It tells that rate only
//     to the bottlenecks that its flows cross, along one edge each (load.go). Those are settled from the lowest rate up
//     (settle.go), and a new flow starts at the one that most likely holds it (place.go).
//
// Two things make fewer flows and resources: many flows of one [Class] travel as one, in a bundle
// (bundle.go), and two links that have the same flows are the [Lanes] of one resource (lanes.go).
//
// None of this changes the solution. The tests hold it to that of plain progressive filling.
package maxmin
