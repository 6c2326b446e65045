package syntax

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Site is a site with the numbers that one rank has for it and for its caller.
type Site struct {
	Number, Caller tracing.SiteID
	// Frame has no Caller. The ranks share it, since thousands of them may each define the same thousands of sites.
	Frame *tracing.Site
	// file and line are its Place, in less room.
	file int32
	line uint32
}

// At returns the line that defines s.
func (s *Site) At() Place { return Place{s.file, int(s.line)} }

// A PoolKey tells apart the pools of a trace, by the numbers that their rank has for its sites.
type PoolKey struct {
	Rank     tracing.Rank
	From, To tracing.SiteID
}

// A Pool is the sum of the samples lines of one key.
type Pool struct {
	tracing.Pool
	// At is the first of those lines.
	At Place
}

var (
	siteKeys    = [...]string{"caller", "library", "address"}
	samplesKeys = [...]string{"seconds", "asleep"}
)

// cutKeys splits the words of a definition before the first that has a key, from a given one on.
func cutKeys(words [][]byte, least int) (plain [][]byte, keyed []byte) {
	n := min(least, len(words))
	for n < len(words) && !bytes.Contains(words[n], []byte("=")) {
		n++
	}
	return words[:n], bytes.Join(words[n:], []byte(" "))
}

func (d *Definitions) defineSite(at Place, rank tracing.Rank, words [][]byte) (bool, *Fault) {
	least := 2
	if len(words) >= 4 && !bytes.Contains(words[3], []byte("=")) {
		least = 4 // the name of a file may hold a = too
	}
	words, keyed := cutKeys(words, least)
	if len(words) == 2 {
		words = append(words, nil, []byte("0"))
	}
	if len(words) != 4 {
		return false, nil
	}
	number, _ := parseWhole(words[0])
	line, ok := parseWhole(words[3])
	if !ok || number < 1 || line < 0 {
		return false, nil
	}
	var values [len(siteKeys)][]byte
	if fault := parseKeys(keyed, siteKeys[:], values[:]); fault != nil {
		return true, fault
	}
	caller, _ := parseWhole(values[0])
	if values[0] != nil && caller < 1 {
		return true, badValue(siteKeys[0], values[0], "write the number of the site that has called this one, or leave it out")
	}
	frame := &tracing.Site{Function: parseName(words[1]), File: parseName(words[2]), Line: int(line), Library: parseName(values[1])}
	d.addSite(at, rank, Site{Number: tracing.SiteID(number), Caller: tracing.SiteID(caller), Frame: frame})
	return true, nil
}

func (d *Definitions) addSite(at Place, rank tracing.Rank, site Site) {
	if d.Sites == nil {
		d.Sites = map[tracing.Rank][]Site{}
	}
	site.file = at.File
	site.line = uint32(at.Line)
	sites, known := d.Sites[rank]
	if !known { // ranks mostly have about as many
		like := len(d.Sites[d.latestRank])
		sites = make([]Site, 0, like+like/8)
	}
	d.Sites[rank] = append(sites, site)
	d.latestRank = rank
}

// scanSite is the quick way to a site line. The ranks of a recording define the same frames, each under
// numbers of its own, so only the first line with some text around those numbers is parsed.
func (d *Definitions) scanSite(by *definer, at Place, rank tracing.Rank, fields []byte) *Fault {
	const callerField = " caller="
	fields = TrimBlanks(fields)
	number, start := ScanRank(fields)
	end, caller, digits := len(fields), tracing.Rank(0), 0
	if i := bytes.LastIndex(fields, []byte(callerField)); i >= 0 {
		end = i + len(callerField)
		caller, digits = ScanRank(fields[end:])
	}
	site := Site{Number: tracing.SiteID(number), Caller: tracing.SiteID(caller)}
	isPlain := number > 0 && (caller > 0 || !bytes.HasSuffix(fields[:end], []byte(callerField))) && max(number, caller) < tracing.MaxRanks &&
		endsWord(fields[start:]) && endsWord(fields[end+digits:])
	d.spelling = append(append(d.spelling[:0], fields[start:end]...), fields[end+digits:]...)
	if site.Frame = d.frames[string(d.spelling)]; isPlain && site.Frame != nil {
		d.addSite(at, rank, site)
		return nil
	}
	if fault := d.define(by, at, rank, fields); fault != nil {
		return fault
	}
	if parsed := d.Sites[rank][len(d.Sites[rank])-1]; isPlain && parsed.Caller == site.Caller {
		if d.frames == nil {
			d.frames = map[string]*tracing.Site{}
		}
		d.frames[string(d.spelling)] = parsed.Frame
	}
	return nil
}

func endsWord(rest []byte) bool { return len(rest) == 0 || rest[0] == ' ' }

// mergeSites adds the sites of another scanner.
func (d *Definitions) mergeSites(other *Definitions) {
	if d.Sites == nil {
		d.Sites = map[tracing.Rank][]Site{}
	}
	for rank, sites := range other.Sites {
		if d.Sites[rank] != nil {
			sites = slices.Concat(d.Sites[rank], sites)
		}
		slices.SortFunc(sites, func(a, b Site) int { return a.At().Compare(b.At()) })
		d.Sites[rank] = sites
	}
}

func (d *Definitions) defineSamples(at Place, rank tracing.Rank, words [][]byte) (bool, *Fault) {
	words, keyed := cutKeys(words, 2)
	if len(words) != 2 && len(words) != 3 {
		return false, nil
	}
	from, hasFrom := parseSiteNumber(words[0])
	to, hasTo := parseSiteNumber(words[1])
	pool := Pool{tracing.Pool{From: from, To: to}, at}
	hasCounts := true
	if len(words) == 3 {
		pool.Samples, hasCounts = parseWeights(words[2], parseSampleCount)
	}
	if !hasFrom || !hasTo || !hasCounts {
		return false, nil
	}
	if fault := parseTimes(&pool.Pool, keyed); fault != nil {
		return true, fault
	}
	d.addPool(PoolKey{rank, from, to}, &pool)
	return true, nil
}

// parseTimes reads the named fields of a samples line.
func parseTimes(pool *tracing.Pool, keyed []byte) *Fault {
	var values [len(samplesKeys)][]byte
	if fault := parseKeys(keyed, samplesKeys[:], values[:]); fault != nil {
		return fault
	}
	length, ok := parseNanoseconds(values[0])
	if values[0] != nil && !ok {
		return badValue(samplesKeys[0], values[0], "write a number of seconds")
	}
	pool.Length = time.Duration(length)
	asleep := values[1]
	if asleep == nil {
		return nil
	}
	if !bytes.Contains(asleep, []byte(":")) {
		asleep = slices.Concat([]byte("0:"), asleep)
	}
	if pool.Asleep, ok = parseWeights(asleep, parseNanoseconds); !ok {
		return badValue(samplesKeys[1], values[1], "write a number of seconds, or a list such as 4:0.25,7:0.5 of sites and their seconds")
	}
	for _, w := range pool.Asleep {
		if length -= w.Amount; length < 0 {
			return badValue(samplesKeys[1], values[1], "write seconds= too, with the whole length of these computations, of which the sleep is a part")
		}
	}
	return nil
}

func parseSiteNumber(word []byte) (tracing.SiteID, bool) {
	number, ok := parseWhole(word)
	return tracing.SiteID(number), ok && number >= 0
}

func parseSampleCount(word []byte) (int64, bool) {
	count, ok := parseNumber(word)
	return int64(count), ok && count >= 0 && count <= tracing.MaxSamples && count == math.Trunc(count)
}

// parseNanoseconds reads seconds. Whole nanoseconds give the same sum in any order.
func parseNanoseconds(word []byte) (int64, bool) {
	const mostSeconds = 9e9
	seconds, ok := parseSeconds(word)
	return int64(math.Round(seconds * 1e9)), ok && seconds <= mostSeconds
}

// parseWeights reads SITE:AMOUNT[,SITE:AMOUNT...].
func parseWeights(list []byte, parseAmount func([]byte) (int64, bool)) (weights []tracing.Weight, ok bool) {
	for word := range bytes.SplitSeq(list, []byte(",")) {
		left, right, _ := bytes.Cut(word, []byte(":"))
		site, hasSite := parseSiteNumber(left)
		amount, hasAmount := parseAmount(right)
		if !hasSite || !hasAmount {
			return nil, false
		}
		weights = append(weights, tracing.Weight{Site: site, Amount: amount})
	}
	return weights, true
}

func (d *Definitions) addPool(key PoolKey, pool *Pool) {
	if d.Pools == nil {
		d.Pools = map[PoolKey]*Pool{}
	}
	sum := d.Pools[key]
	if sum == nil {
		sum = &Pool{tracing.Pool{From: key.From, To: key.To}, pool.At}
		d.Pools[key] = sum
	}
	sum.Add(&pool.Pool)
	if pool.At.Compare(sum.At) < 0 {
		sum.At = pool.At
	}
}

// AppendSite appends the line that gives a site its number on one rank. The site's Caller is such a number too.
func AppendSite(b []byte, rank tracing.Rank, number tracing.SiteID, site tracing.Site) []byte {
	b = appendName(fmt.Appendf(b, "%d site %d ", rank, number), site.Function)
	if site.File != "" || site.Line > 0 {
		b = fmt.Appendf(appendName(append(b, ' '), site.File), " %d", max(site.Line, 0))
	}
	if site.Caller != tracing.NoSite {
		b = appendWhole(appendKey(b, siteKeys[0]), site.Caller)
	}
	if site.Library != "" {
		b = appendName(appendKey(b, siteKeys[1]), site.Library)
	}
	return b
}

// AppendAddress adds to the line of a site, unless it is "", the address by which a debug file can name it. A trace does not keep that.
func AppendAddress(b []byte, address string) []byte {
	if address == "" {
		return b
	}
	return appendName(appendKey(b, siteKeys[2]), address)
}

// AppendSamples appends a line that adds to a pool of a rank. Its sites are the rank's numbers, in any order.
func AppendSamples(b []byte, rank tracing.Rank, pool *tracing.Pool) []byte {
	b = fmt.Appendf(b, "%d samples %d %d", rank, pool.From, pool.To)
	separator := byte(' ')
	for _, w := range pool.Samples {
		b = fmt.Appendf(b, "%c%d:%d", separator, w.Site, w.Amount)
		separator = ','
	}
	if pool.Length > 0 {
		b = appendNumber(appendKey(b, samplesKeys[0]), float64(pool.Length)/1e9)
	}
	for i, w := range pool.Asleep {
		if i == 0 {
			b = appendKey(b, samplesKeys[1])
		} else {
			b = append(b, ',')
		}
		if w.Site != tracing.NoSite || len(pool.Asleep) > 1 {
			b = append(appendWhole(b, w.Site), ':')
		}
		b = appendNumber(b, float64(w.Amount)/1e9)
	}
	return b
}
