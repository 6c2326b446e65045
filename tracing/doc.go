// Package tracing is the vocabulary that the readers, the engine and the
// exporters share: ranks and pids, the [Action]s of a [Trace], the [Finding]s
// about one, and the [Tracer] hooks through which a replay is observed.
//
// Dates and durations are seconds, and sizes are bytes.
package tracing
