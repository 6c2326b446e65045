package slurm

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
)

// valuedOptions are the long options of sbatch that take the next word when no value is joined to them.
var valuedOptions = strings.Fields(`account acctg-freq array batch bb bbf begin chdir cluster-constraint clusters comment
	constraint container core-spec cores-per-socket cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot dependency
	distribution error exclude export export-file extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket
	gpus-per-task gres gres-flags hint input job-name kill-on-invalid-dep licenses mail-type mail-user mcs-label mem mem-bind
	mem-per-cpu mem-per-gpu mincpus network nodefile nodelist nodes ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node
	ntasks-per-socket open-mode output partition power prefer priority profile qos reservation signal sockets-per-node
	switches thread-spec threads-per-core time time-min tmp uid wait-all-nodes wckey wrap`)

// reservedOptions would keep sbatch from submitting the array as it is laid out, and answering with its id at once.
var reservedOptions = []string{"array", "wrap", "wait", "test-only", "quiet", "help", "usage", "version"}

// The same for short options. Several that take no value may share one dash.
const (
	plainLetters    = "HOsv"
	reservedLetters = "aWQhV"
	// optionalLetter takes a value only if that is joined to it.
	optionalLetter = 'k'
)

// CheckOption refuses an option of sbatch that [Submit] cannot pass on.
func CheckOption(option string) error {
	if !strings.HasPrefix(option, "-") || strings.Trim(option, "-") == "" {
		return fmt.Errorf("%q is no option of sbatch; give each with its value in one word, as in --sbatch=--partition=short", option)
	}
	var reserved, lacksValue bool
	joint := ""
	if long, isLong := strings.CutPrefix(option, "--"); isLong {
		name, _, hasValue := strings.Cut(long, "=")
		// sbatch takes any beginning of a name that is not ambiguous.
		abbreviates := func(whole string) bool { return strings.HasPrefix(whole, name) }
		reserved = slices.ContainsFunc(reservedOptions, abbreviates)
		lacksValue = !hasValue && slices.ContainsFunc(valuedOptions, abbreviates)
		joint = "="
	} else if rest := strings.TrimLeft(option[1:], plainLetters); rest != "" {
		reserved = strings.IndexByte(reservedLetters, rest[0]) >= 0
		lacksValue = len(rest) == 1 && rest[0] != optionalLetter
	}
	switch {
	case reserved:
		return fmt.Errorf("sbatch's %s cannot be passed on, since the sweep lays out the array and waits for it; see --tasks and --no-wait", option)
	case lacksValue:
		return fmt.Errorf("sbatch's %s has no value, and would take the next option for one; write --sbatch=%[1]s%sVALUE", option, joint)
	}
	return nil
}

// clustersOf returns the clusters that sbatch chooses among, as it is given them, or "" for the local one.
func clustersOf(options []string) string {
	clusters := cmp.Or(os.Getenv("SBATCH_CLUSTERS"), os.Getenv("SLURM_CLUSTERS"))
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if name == "--clusters" || name == "--cluster" {
			clusters = value
		} else if value, ok := strings.CutPrefix(strings.TrimLeft(option[1:], plainLetters), "M"); ok {
			clusters = value
		}
	}
	return clusters
}
