package retrace

import "github.com/retrace-mpi/retrace/internal/version"

// Version returns the version of this module, such as "0.3.0": the one given
// to the linker, or else that of the release which the program was built from.
// Any other build names its commit if Go recorded one, and whether files were
// edited since: "0.3.0+0123456789ab", "0.3.0+0123456789ab.dirty".
func Version() string { return version.String() }
