// Package retrace has one call for each thing that takes several packages.
//
// [Load] reads a trace of any supported format, checks it and repairs what its
// writer is known to get wrong. Package replay then simulates it on a platform
// of package platform, and tells any [tracing.Tracer] what happens; the
// packages under exporters are such tracers. [Explain] replays and says what
// bounds the run. [Diff] compares a trace with a re-trace.
package retrace
