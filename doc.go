// Package retrace loads MPI traces for replay.
//
// [Load] reads a trace of any supported format, checks it and repairs what its
// writer is known to get wrong. Package replay then simulates it on a platform
// of package platform, and tells any [tracing.Tracer] what happens; the
// packages under exporters are such tracers. [Diff] compares a trace with a
// re-trace.
package retrace
