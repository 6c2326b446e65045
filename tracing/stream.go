package tracing

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A Stream is the actions of one rank, in order. The zero
// Stream is empty. A [Writer] appends to it, and a [Cursor] reads it.
type Stream struct {
	store  *store
	blocks []block
	// sites turns the numbers in the records into ids, or is nil if they are ids.
	sites []SiteID
	// usedSites has the numbers in the records, as far as they are below maxTabledSites. It is nil without any.
	usedSites    *siteSet
	greatestSite SiteID
	// sharedActions is one more than the greatest ActionID in the records.
	sharedActions ActionID
	// isTimed says that some call has a measured time, and hasInline that some action is inline.
	isTimed, hasInline bool
	// isBegun says that a writer has selected the stream.
	isBegun bool
	// batched is one more than the index of its part in the batch of its writer, or 0.
	batched int32
}

// A block is some consecutive records of a stream, the first of which has its line.
type block struct {
	segment       int32
	start, length uint32
	// line is that of its first record, and end the index in the stream after its last.
	line uint32
	end  int64
}

// Len returns the number of actions that writers have flushed to s.
func (s *Stream) Len() int {
	if len(s.blocks) == 0 {
		return 0
	}
	return int(s.blocks[len(s.blocks)-1].end)
}

// FirstLine returns the line of the first action, or 0.
func (s *Stream) FirstLine() int {
	if len(s.blocks) == 0 {
		return 0
	}
	return int(s.blocks[0].line)
}

// RenumberSites serves a reader whose ranks number their own sites: an action that was appended with site n is read with idOf(n).
// It does nothing and reports false if that is [NoSite] for a number in use, or if the numbers are too great for a table.
func (s *Stream) RenumberSites(idOf func(SiteID) SiteID) bool {
	if s.greatestSite == NoSite {
		return true
	}
	if uint(s.greatestSite) >= min(maxTabledSites, 4*uint(s.Len())) {
		return false
	}
	ids := make([]SiteID, s.greatestSite+1)
	for number := NoSite + 1; number <= s.greatestSite; number++ {
		if !s.usedSites.has(number) {
			continue
		}
		if ids[number] = idOf(number); ids[number] == NoSite {
			return false
		}
	}
	s.sites = ids
	return true
}

// maxTabledSites is far more than a program has.
const maxTabledSites = 1 << 14

// A siteSet has a bit for each site.
type siteSet []uint64

func (set *siteSet) has(site SiteID) bool {
	return set != nil && uint(site)/64 < uint(len(*set)) && (*set)[uint(site)/64]>>(uint(site)%64)&1 != 0
}

// useSite notes that a record has a site.
func (s *Stream) useSite(site SiteID) {
	// As unsigned, so that a negative site is too great for any trace.
	s.greatestSite = SiteID(max(uint32(s.greatestSite), uint32(site)))
	if uint(site) >= maxTabledSites {
		return
	}
	if s.usedSites == nil {
		s.usedSites = new(siteSet)
	}
	for len(*s.usedSites) <= int(site/64) {
		*s.usedSites = append(*s.usedSites, 0)
	}
	(*s.usedSites)[site/64] |= 1 << (site % 64)
}

// site returns the id of the site that the call of a record starts with.
func (s *Stream) site(call []byte) SiteID {
	number := SiteID(binary.LittleEndian.Uint32(call))
	if s.sites == nil {
		return number
	}
	return s.sites[number]
}

// Merge adds the actions of another stream of the same builder, in the order of their lines. It serves
// a file that is read in parts, on several cores, each of which flushes its writer after each part.
func (s *Stream) Merge(other *Stream) {
	blocks := slices.Concat(countedApart(s.blocks), countedApart(other.blocks))
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Compare(a.line, b.line) })
	for i := 1; i < len(blocks); i++ {
		blocks[i].end += blocks[i-1].end
	}
	s.blocks = blocks
	s.store = cmp.Or(s.store, other.store)
	for site := range SiteID(min(uint(other.greatestSite), maxTabledSites)) {
		if other.usedSites.has(site) {
			s.useSite(site)
		}
	}
	if other.greatestSite != NoSite {
		s.useSite(other.greatestSite)
	}
	s.sharedActions = max(s.sharedActions, other.sharedActions)
	s.isTimed = s.isTimed || other.isTimed
	s.hasInline = s.hasInline || other.hasInline
}

// countedApart returns blocks whose ends count only their own records.
func countedApart(blocks []block) []block {
	apart := slices.Clone(blocks)
	for i := 1; i < len(apart); i++ {
		apart[i].end -= blocks[i-1].end
	}
	return apart
}

// knowsSites reports whether all sites of s are among so many.
func (s *Stream) knowsSites(sites int) bool {
	isUnknown := func(id SiteID) bool { return id != NoSite && uint(id) >= uint(sites) }
	if s.sites == nil {
		return !isUnknown(s.greatestSite)
	}
	return uint(s.greatestSite) < uint(len(s.sites)) && !slices.ContainsFunc(s.sites, isUnknown)
}
