package transcript

import (
	"regexp"
	"strings"
)

// A library is the one that the program runs with.
type library struct {
	// name is openmpi or mpich, for those that derive from them too, and release is one of theirs. Either may be unknown.
	name, release string
	// vendor is the name and the release of any other than those two.
	vendor string
}

// products has the ways in which MPI_Get_library_version names a library, with its release and perhaps that of its base.
var products = []struct{ pattern, name, vendor string }{
	{`Open MPI v([\w.]+), package: IBM Spectrum MPI`, "openmpi", "IBM Spectrum MPI"},
	{`Open MPI v([\w.]+)`, "openmpi", ""},
	{`CRAY MPICH version ([\w.]+)(?: \(ANL base ([\w.]+)\))?`, "mpich", "Cray MPICH"},
	{`Intel\(R\) MPI Library ([\w.]+(?: Update \d+)?)`, "mpich", "Intel MPI"},
	{`MVAPICH2 Version\s*:\s*([\w.]+)`, "mpich", "MVAPICH2"},
	{`MVAPICH\S* Version\s*:\s*([\w.]+)`, "mpich", "MVAPICH"},
	{`MPICH Version\s*:\s*([\w.]+)`, "mpich", ""},
}

// identify reads what the running library says of itself. What the recorder's header says, as NAME or NAME@RELEASE, only fills in.
func identify(version, header string) library {
	var l library
	l.name, l.release, _ = strings.Cut(header, "@")
	for _, product := range products {
		found := regexp.MustCompile(product.pattern).FindStringSubmatch(version)
		if found == nil {
			continue
		}
		if product.vendor == "" {
			return library{name: product.name, release: found[1]}
		}
		l.name = product.name
		l.vendor = product.vendor + " " + found[1]
		if len(found) > 2 && found[2] != "" {
			l.release = found[2]
		}
		return l
	}
	firstLine, _, _ := strings.Cut(strings.TrimSpace(version), "\n")
	l.vendor = strings.Join(strings.Fields(firstLine), " ")
	return l
}
