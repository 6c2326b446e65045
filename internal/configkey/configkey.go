// Package configkey knows the keys of SimGrid's settings that have two names.
package configkey

import (
	"iter"
	"maps"
)

// newNames maps the names of SimGrid 3.33 and later to those of 3.32.
var newNames = map[string]string{
	"network/latency-factor":    "smpi/lat-factor",
	"network/bandwidth-factor":  "smpi/bw-factor",
	"smpi/barrier-finalization": "smpi/finalization-barrier",
	"precision/timing":          "surf/precision",
	"precision/work-amount":     "maxmin/precision",
}

// Canonical returns the one name of a key that has two.
func Canonical(key string) string {
	if old, ok := newNames[key]; ok {
		return old
	}
	return key
}

// NewNames yields the names that Canonical replaces.
func NewNames() iter.Seq[string] { return maps.Keys(newNames) }
