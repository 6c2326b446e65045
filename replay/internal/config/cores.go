package config

import (
	"errors"
	"strings"
)

// Cores holds what communication costs the core of a rank, whatever the transport.
type Cores struct {
	// Call is the time of a collective, a wait or a test itself, and Post that of posting a receive.
	Call, Post float64
	// HanSetup is what Open MPI's han takes in the first broadcast or reduction that it runs on a communicator.
	HanSetup float64
	// Copy and Reduction go by the bytes that the whole call touches, since those decide which cache they are in.
	Copy, Reduction PerByte
	// FreshPages is the time to first touch each byte of a work buffer of more than FreshAbove bytes.
	FreshPages float64
	FreshAbove int64
	// Cache is the bytes that all the caches of a host hold together.
	Cache int64
	// CacheBandwidth is what its pairs move together within the caches, or 0 for no limit.
	CacheBandwidth float64
}

// largestReusedBuffer is the most that the GNU C library serves from its heap. It maps a larger buffer anew each time.
const largestReusedBuffer = 32<<20 - 4<<10

func (c *Cores) addSetters(setters map[string]setter) {
	setters["mpi/call"] = duration(&c.Call)
	setters["mpi/han-setup"] = duration(&c.HanSetup)
	setters["mpi/post"] = duration(&c.Post)
	setters["mpi/copy"] = perByte(&c.Copy)
	setters["mpi/reduction"] = perByte(&c.Reduction)
	setters["mpi/fresh-pages"] = duration(&c.FreshPages)
	setters["mpi/fresh-above"] = byteCount(&c.FreshAbove)
	setters["mpi/host/cache"] = byteCount(&c.Cache)
	setters["mpi/host/cache-bandwidth"] = bandwidth(&c.CacheBandwidth)
}

func isCoresKey(key string) bool {
	setters := map[string]setter{}
	new(Cores).addSetters(setters)
	return setters[key] != nil
}

// HasLocalWork reports whether the work between the messages of a collective takes any time.
func (c *Cores) HasLocalWork() bool { return c.Copy != nil || c.Reduction != nil || c.FreshPages > 0 }

// PerByte is a table of seconds per byte by size, largest threshold first. It is nil when all are 0.
type PerByte []Factor

// Of returns the time of one byte at a size. The last entry also serves the sizes below it.
func (table PerByte) Of(size int64) float64 {
	for i, entry := range table {
		if size > entry.Above || i == len(table)-1 {
			return entry.Value
		}
	}
	return 0
}

func perByte(target *PerByte) setter {
	return func(value string) error {
		if !strings.Contains(value, ":") {
			value = "0:" + value // a constant serves every size
		}
		rows, err := parseTable(value, "SIZE:TIME_PER_BYTE", parseCost)
		var table PerByte
		*target = nil
		for _, row := range rows {
			if len(row) > 2 {
				return errors.New("an entry has more than one time; write SIZE:TIME_PER_BYTE;…")
			}
			table = append(table, Factor{toSize(row[0]), row[1]})
		}
		for _, entry := range table {
			if entry.Value > 0 {
				*target = table
			}
		}
		return err
	}
}
