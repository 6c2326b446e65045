package replay

import (
	"strings"

	"github.com/retrace-mpi/retrace/replay/internal/model"
)

// CanonicalKey returns one name for all the spellings of a key of
// [Options.Config]: for a key that SimGrid 3.33 renamed, the older one.
func CanonicalKey(key string) string { return model.Canonical(strings.TrimSpace(key)) }
