// Package simgrid holds all that is particular to SimGrid's traces, so that
// the rest of retrace sees one vocabulary.
//
// On the way out, a [Converter] rewrites a trace in the forms that SimGrid's
// replayer takes: one communicator, flops, and waits that name an envelope.
package simgrid
