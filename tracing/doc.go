// Package tracing is the vocabulary that the readers, the engine and the
// exporters share: ranks and pids, the [Action]s of a [Trace], the [Finding]s
// about one, and the [Tracer] hooks through which a replay is observed.
//
// One table, behind the methods of [Kind], gives each action's name, fields and
// properties. A Trace is immutable, and [New] has checked that its parts fit together.
//
// The actions of a rank are a [Stream]: a [Builder] writes it, and a [Cursor] reads it
// from the start. How it is packed (record.go), and whether it lies in memory or in a
// temporary file (store.go), is known here alone. So memory does not follow the length of a trace.
//
// A [Site] with its callers is a [Frame], and a [Pool] holds the samples between two sites. From
// these, [Scopes] says where in the program each action is, and divides computations into [Part]s.
//
// Dates and durations are seconds, and sizes are bytes.
package tracing
