// Package tracing is the vocabulary that the readers, the engine and the
// exporters share: ranks and pids, the [Action]s of a [Trace], the [Finding]s
// about one, and the [Tracer] hooks through which a replay is observed.
//
// One table, behind the methods of [Kind], gives each action's name, fields and
// properties. A Trace holds 12-byte [Step]s that refer to shared actions; it is
// immutable, and [New] has checked that its parts fit together.
//
// Dates and durations are seconds, and sizes are bytes.
package tracing
