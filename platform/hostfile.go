package platform

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

// LoadHostfile returns the host list of a hostfile: rank r runs on entry r mod its length.
//
// Each line names hosts, for one entry each, or for N as "name:N", "name N" or "name slots=N".
// A name may have a domain that the platform's lacks, or be a list as Slurm writes it,
// "node-[0-3,8]". Blank lines are skipped, and a # starts a comment.
// The file may also be a rankfile of Open MPI, with lines such as "rank 0=name slot=0".
func (p *Platform) LoadHostfile(path string) ([]HostID, error) {
	file, err := openFile(path, maxHostfileSize)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return p.readHostfile(file, path)
}

// A hostfile is a host list being read.
type hostfile struct {
	*Platform
	list []HostID
	at   position
	// entries counts the hosts that the lines have named, with or without slots.
	entries int
	// pins are the lines of a rankfile.
	pins []pin
}

const hostfileRemedy = `write one host on each line, as "name", "name:4" or "name slots=4"`

func (p *Platform) readHostfile(r io.Reader, name string) ([]HostID, error) {
	f := &hostfile{Platform: p}
	err := eachLine(newTextReader(r, maxHostfileSize), position{name, 1}, func(line []byte, at position) error {
		f.at = at
		if id := p.hosts.find(line); id != NoHost && !slices.Contains(line, ':') {
			return f.add(id, 1)
		}
		return f.readLine(string(line))
	})
	if err != nil {
		return nil, err
	}
	if f.pins != nil {
		return f.pinned()
	}
	if len(f.list) == 0 {
		return nil, position{file: name}.errorf("write one host's name on each line", "the hostfile lists no host")
	}
	return f.list, nil
}

func (f *hostfile) add(id HostID, count int) error {
	f.entries++
	if count > maxHosts-len(f.list) || f.entries > maxHosts {
		return f.at.errorf("ranks wrap around the list, so it need not be longer than their number",
			"the hostfile has more than the limit of %d entries", maxHosts)
	}
	if count > cap(f.list)-len(f.list) {
		f.list = slices.Grow(f.list, max(count, len(f.list))) // doubles, where append would copy more often
	}
	for range count {
		f.list = append(f.list, id)
	}
	return nil
}

func (f *hostfile) readLine(line string) error {
	// A host's name may hold blanks, colons and a #, so the reading that names a host wins.
	uncommented, _, _ := strings.Cut(line, "#")
	uncommented = strings.TrimSpace(uncommented)
	for _, entry := range []string{line, uncommented} {
		names, count, err := splitEntry(entry)
		if id := f.hosts.find([]byte(names)); id != NoHost && err == nil {
			return f.add(id, count)
		}
		if id := f.hosts.find([]byte(entry)); id != NoHost {
			return f.add(id, 1)
		}
	}
	if uncommented == "" {
		return nil
	}
	if parts := rankLine().FindStringSubmatch(uncommented); parts != nil {
		return f.readPin(parts[1], parts[2], parts[3])
	}
	if queued := gridEngineLine().FindStringSubmatch(uncommented); queued != nil {
		uncommented = queued[1]
	}
	entries := []string{uncommented}
	if innerCount().MatchString(uncommented) {
		entries = hostPattern().FindAllString(uncommented, -1)
	}
	for _, entry := range entries {
		if err := f.readEntry(strings.TrimSpace(entry)); err != nil {
			return err
		}
	}
	return nil
}

// readEntry adds a list of hosts that share one number of ranks.
func (f *hostfile) readEntry(entry string) error {
	names, count, err := splitEntry(entry)
	if err != nil {
		return f.at.errorf(hostfileRemedy, "%.80q %v", entry, err)
	}
	for _, pattern := range hostPattern().FindAllString(names, -1) {
		if err := f.expand(strings.TrimSpace(pattern), count); err != nil {
			return err
		}
	}
	return nil
}

var (
	// lastOption is a KEY=VALUE at the end of an entry, and lastCount a number there.
	lastOption = lazy.Regexp(`\s+([\w-]+)\s*=\s*(\S+)$`)
	lastCount  = lazy.Regexp(`(\s*:\s*|\s+)([+-]?\d+)$`)
	// innerCount shows a list whose items each have their own number, as in mpirun's --host a:2,b,c:4.
	innerCount = lazy.Regexp(`^[^=]*:\s*\d+\s*,`)
	// A gridEngineLine is one of $PE_HOSTFILE: a host and its slots, then its queue and its processors.
	gridEngineLine = lazy.Regexp(`^(\S+\s+\d+)\s+[^\s=@]+@\S+\s+\S+$`)
	// A hostPattern is an item of a list, whose commas lie outside brackets.
	hostPattern = lazy.Regexp(`(\[[^\]]*\]|[^,])+`)
)

// splitEntry splits a line into its names and the entries of each, as Open MPI's and MPICH's launchers do.
func splitEntry(entry string) (names string, count int, err error) {
	slots, most := "", "1"
	for option := lastOption().FindStringSubmatch(entry); option != nil; option = lastOption().FindStringSubmatch(entry) {
		entry = strings.TrimSuffix(entry, option[0])
		switch strings.ReplaceAll(strings.ToLower(option[1]), "-", "_") {
		case "slots", "cpu", "count":
			slots = option[2]
		case "max_slots", "slots_max", "max_cpu", "cpu_max", "max_count", "count_max":
			most = option[2] // it also stands for the slots where they are not given
		case "ifhn", "user", "username", "user_name", "port", "binding":
		default:
			return "", 0, fmt.Errorf("has the unknown option %q", option[1])
		}
	}
	if number := lastCount().FindStringSubmatch(entry); number != nil {
		if slots != "" {
			return "", 0, errors.New("has two numbers of ranks")
		}
		entry, slots = strings.TrimSuffix(entry, number[0]), number[2]
	} else if slots == "" {
		slots = most
	}
	// Out of range, ParseInt gives the nearest value, which is beyond the limit too.
	value, err := strconv.ParseInt(slots, 10, 32)
	if err != nil && !errors.Is(err, strconv.ErrRange) || strings.HasSuffix(entry, ":") {
		return "", 0, errors.New("does not end in a number of ranks")
	}
	return entry, max(int(value), 0), nil
}

// expand adds the hosts of a pattern, as [ExpandHosts] reads it.
func (f *hostfile) expand(pattern string, count int) error {
	names, err := ExpandHosts(pattern)
	if err != nil {
		return f.at.errorf(`write numbers and rising ranges of them, such as "node[0-3,8]"`, "%v", err)
	}
	for name := range names {
		host, err := f.named(name)
		if err == nil {
			err = f.add(host, count)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// named finds a host. Its name may follow a user's, and have more of its domain than the platform gives.
func (f *hostfile) named(name string) (HostID, error) {
	if id := f.FindHost(name[strings.IndexByte(name, '@')+1:]); id != NoHost {
		return id, nil
	}
	switch {
	case strings.Contains(name, ":"):
		return NoHost, f.at.errorf(hostfileRemedy, "%.80q does not end in a number of ranks", name)
	case strings.ContainsAny(name, " \t;"):
		return NoHost, f.at.errorf(hostfileRemedy, "%s has no host named %.80q", f.name, name)
	}
	return NoHost, f.at.errorf(f.hostRemedy(name), "%s has no host named %.80q", f.name, name)
}
