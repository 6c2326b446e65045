// Package simgrid holds all that is particular to SimGrid's traces, so that
// the rest of retrace sees one vocabulary.
//
// On the way in, the reader of TIT asks it what no single line tells: the
// dialect ([ChooseDialect]), and which sources are MPI_PROC_NULL ([NullSources]).
// [Mend] then turns pids into ranks and old sizes into elements, and infers
// what SimGrid's recorder leaves out.
//
// On the way out, a [Converter] rewrites a trace in the forms that SimGrid's
// replayer takes: one communicator, flops, and waits that name an envelope.
//
// Both read a trace through cursors, as often as they need to, and keep nothing for each action.
package simgrid
