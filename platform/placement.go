package platform

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Hosts returns the host list that serves without a hostfile: rank r runs on entry r mod its length.
// As in SimGrid, it holds every host, sorted bytewise by name, so n10 comes before n8. The hosts of
// [Default] are in numeric order.
func (p *Platform) Hosts() []HostID {
	list := make([]HostID, 0, p.hosts.count)
	if p.builtIn {
		for id := range HostID(p.hosts.count) {
			list = append(list, id)
		}
		return list
	}
	var left, right []byte
	byName := func(a, b HostID) int {
		left, right = p.hosts.appendName(left[:0], a), p.hosts.appendName(right[:0], b)
		return bytes.Compare(left, right)
	}
	// Spelling two names for each comparison is slow. Ordering the blocks, and each block within
	// itself, nearly always leaves the last sort with a single pass to make.
	firsts := slices.Clone(p.hosts.firsts)
	slices.SortFunc(firsts, byName)
	for _, first := range firsts {
		list = p.hosts.block(first).appendSorted(list)
	}
	slices.SortFunc(list, byName)
	return list
}

// appendSorted appends the block's hosts by name, exactly so unless their suffix starts with a digit.
func (b *hostBlock) appendSorted(list []HostID) []HostID {
	if b.names == nil {
		return append(list, b.first)
	}
	// A key is ten symbols of base 12, above the host's index: the digits as 1 to 10, then padding
	// that sorts before or after them as the suffix does.
	const indexBits = 26
	padding := uint64(0)
	if b.names.suffix > "9" {
		padding = 11
	}
	keys := make([]uint64, 0, b.count)
	var buffer [10]byte
	for _, s := range b.names.radical {
		for offset := range s.size() {
			digits, key := strconv.AppendInt(buffer[:0], int64(s.low+offset), 10), uint64(0)
			for _, digit := range digits {
				key = key*12 + uint64(digit-'0') + 1
			}
			for range len(buffer) - len(digits) {
				key = key*12 + padding
			}
			keys = append(keys, key<<indexBits|uint64(s.first+offset))
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		list = append(list, b.first+HostID(key&(1<<indexBits-1)))
	}
	return list
}

// LoadHostfile returns the host list of a hostfile: rank r runs on entry r mod its length.
//
// Each line is a host's name, for one entry, or "name:N" or "name slots=N", for N entries. Blank
// lines are skipped, and a # starts a comment.
func (p *Platform) LoadHostfile(path string) ([]HostID, error) {
	file, err := openFile(path, maxHostfileSize)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return p.readHostfile(file, path)
}

func (p *Platform) readHostfile(r io.Reader, name string) ([]HostID, error) {
	var list []HostID
	err := eachLine(newTextReader(r, maxHostfileSize), position{name, 1}, func(line []byte, at position) error {
		id, count := NoHost, 1
		if bytes.IndexByte(line, ':') < 0 {
			id = p.hosts.find(line)
		}
		if id == NoHost {
			var err error
			if id, count, err = p.parseHostEntry(string(line), at); err != nil {
				return err
			}
		}
		if count > maxHosts-len(list) {
			return at.errorf("ranks wrap around the list, so it need not be longer than their number",
				"the hostfile has more than the limit of %d entries", maxHosts)
		}
		if count > cap(list)-len(list) {
			list = slices.Grow(list, max(count, len(list))) // doubles, where append would copy more often
		}
		for range count {
			list = append(list, id)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(list) == 0 {
		return nil, position{file: name}.errorf("write one host's name on each line", "the hostfile lists no host")
	}
	return list, nil
}

// parseHostEntry reads a line that is more than a host's name. A comment has a count of 0.
func (p *Platform) parseHostEntry(line string, at position) (HostID, int, error) {
	entry := line
	name, count, counted := splitCount(entry)
	id := p.hosts.find([]byte(name))
	// A # starts a comment unless it is part of a host's name.
	if before, _, found := strings.Cut(line, "#"); found && (id == NoHost || !counted) {
		if entry = strings.TrimSpace(before); entry == "" {
			return NoHost, 0, nil
		}
		name, count, counted = splitCount(entry)
		id = p.hosts.find([]byte(name))
	}
	if !counted {
		if id = p.hosts.find([]byte(entry)); id != NoHost {
			return id, 1, nil
		}
		return NoHost, 0, at.errorf(hostfileRemedy, "%.80q does not end in a number of ranks", entry)
	}
	if id == NoHost {
		remedy := hostfileRemedy
		if !strings.ContainsAny(name, " \t,;") {
			remedy = p.hostRemedy(name)
		}
		return NoHost, 0, at.errorf(remedy, "%s has no host named %.80q", p.name, name)
	}
	return id, count, nil
}

const hostfileRemedy = `write one host on each line, as "name", "name:4" or "name slots=4"`

// splitCount splits an entry into a name and a count, and reports false if the count is no number.
func splitCount(entry string) (name string, count int, ok bool) {
	name, number := entry, "1"
	if i := strings.LastIndex(entry, "slots="); i > 0 && (entry[i-1] == ' ' || entry[i-1] == '\t') {
		name, number = entry[:i], entry[i+len("slots="):]
	} else if i := strings.LastIndexByte(entry, ':'); i >= 0 {
		name, number = entry[:i], entry[i+1:]
	}
	// Out of range, ParseInt gives the nearest value, which is beyond the limit too.
	value, err := strconv.ParseInt(strings.TrimSpace(number), 10, 32)
	return strings.TrimSpace(name), max(int(value), 0), err == nil || errors.Is(err, strconv.ErrRange)
}
