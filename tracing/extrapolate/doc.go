// Package extrapolate makes a trace for more ranks than were recorded, from recordings of one program on several numbers.
//
// [New] studies the recordings and [Model.Trace] makes a trace, in these steps:
//
//  1. Calls that meet, as a send and its receive do, form a conversation (conversation.go). Each is carried
//     over whole or not at all, so no message loses its other end.
//  2. The messages and the communicators of each recording give away its grid of ranks (grid.go), and the grids
//     of all recordings say how the program would arrange more (sides.go).
//  3. Each size of a message and each computation gets a law in the number of ranks (series.go, law.go).
//  4. The loops of the largest recording get the iterations that the laws ask for (loops.go).
//  5. Each new rank gets a recorded one to follow, such that neighbours still agree (layout.go, channels.go).
//     Communicators widen with the grid (comms.go).
//  6. A new rank does what that one did, to its own neighbours and with the new sizes (lift.go, collective.go).
//
// What cannot be carried over, and would take a noticeable time, gives a [*Refusal] (judge.go).
// Memory follows the ranks and the call sites, not the length of a recording.
package extrapolate
