package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/internal/suggest"
)

// A command is one verb of the program.
type command struct {
	name string
	// operands names the arguments that are not flags. One in brackets may be
	// left out, and one that ends in "..." takes all the rest.
	operands string
	// summary is its line in the list of commands; about and example are for its own help.
	summary, about, example string
	// setup declares the flags, and returns what to do once they are parsed.
	setup func(*pflag.FlagSet) action
	// ownSyntax passes every argument on as an operand.
	ownSyntax bool
}

// An action does the work of a command. It may return [pflag.ErrHelp].
type action func(ctx context.Context, term *terminal, operands []string) error

// dispatch runs the command that args name, and returns what to call it in a message.
func dispatch(ctx context.Context, term *terminal, args []string) (string, error) {
	if len(args) == 0 {
		return "retrace", usagef("name a command\n\n%s", overview())
	}
	switch args[0] {
	case "help", "--help", "-help", "-h":
		if len(args) == 1 {
			_, err := io.WriteString(term.stdout, overview())
			return "retrace", err
		}
		args = []string{args[1], "--help"}
	case "--version", "-version":
		args = []string{"version"}
	}
	var names []string
	for _, c := range commands() {
		if c.name == args[0] {
			return "retrace " + c.name, c.run(ctx, term, args[1:])
		}
		names = append(names, c.name)
	}
	return "retrace", usagef("unknown command %q%s", args[0], didYouMean(args[0], names))
}

func (c *command) run(ctx context.Context, term *terminal, args []string) error {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() {}
	act := c.setup(flags)
	var err error
	if !c.ownSyntax {
		args, err = c.parse(flags, args)
	}
	if err == nil {
		err = act(ctx, term, args)
	}
	if errors.Is(err, pflag.ErrHelp) {
		_, err = io.WriteString(term.stdout, c.help(flags))
	}
	return err
}

// parse sets the flags and returns the operands.
func (c *command) parse(flags *pflag.FlagSet, args []string) ([]string, error) {
	if err := parseFlags(flags, args); err != nil {
		return nil, err
	}
	return flags.Args(), c.checkOperands(flags.Args())
}

func parseFlags(flags *pflag.FlagSet, args []string) error {
	var unknown *pflag.NotExistError
	err := flags.ParseAll(args, func(f *pflag.Flag, value string) error {
		if f.Value.Type() == "string" {
			if err := checkName(flags, f, value); err != nil {
				return err
			}
		}
		return flags.Set(f.Name, value)
	})
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return err
	case errors.As(err, &unknown):
		var names []string
		flags.VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		typed, _, _ := strings.Cut(unknown.GetSpecifiedShortnames(), "=")
		if typed == "" {
			typed = unknown.GetSpecifiedName()
		}
		return usagef("%w%s", err, didYouMean("--"+typed, names))
	case err != nil:
		return usageError{err}
	}
	return nil
}

// checkName refuses the value of a flag that names one thing, if it can only be a slip.
func checkName(flags *pflag.FlagSet, f *pflag.Flag, value string) error {
	placeholder, _ := pflag.UnquoteUsage(f)
	next, isLong := strings.CutPrefix(value, "--")
	next, _, _ = strings.Cut(next, "=")
	switch {
	case value == "": // most often a shell variable that is not set
		return usagef("--%s has an empty value", f.Name)
	case isLong && (next == "help" || flags.Lookup(next) != nil):
		return usagef("--%s needs a %s before %s", f.Name, placeholder, value)
	case value == "-" && placeholder == "DIR":
		return usagef("--%s writes a folder, which cannot go to standard output", f.Name)
	case f.Changed && value != f.Value.String():
		return usagef("--%s takes one %s, but is given %q and %q", f.Name, placeholder, f.Value, value)
	}
	return nil
}

func (c *command) checkOperands(operands []string) error {
	names := strings.Fields(c.operands)
	switch given := len(operands); {
	case given < len(names) && !strings.HasPrefix(names[given], "["):
		return usagef("%s is missing", names[given])
	case given > len(names) && !strings.HasSuffix(c.operands, "..."):
		return usagef("unexpected argument %q", operands[len(names)])
	case slices.Contains(operands, ""):
		return usagef("an argument is empty")
	}
	return nil
}

func (c *command) help(flags *pflag.FlagSet) string {
	var b strings.Builder
	b.WriteString(strings.TrimSpace("Usage: retrace " + c.name + " " + c.operands))
	if flags.HasAvailableFlags() && !strings.Contains(c.operands, "[FLAG]") {
		b.WriteString(" [FLAG]...")
	}
	fmt.Fprintf(&b, "\n\n%s\n", c.about)
	if flags.HasAvailableFlags() {
		const noise = "[=true|false]" // blanked, not cut, to keep the columns
		fmt.Fprintf(&b, "\nFlags:\n%s", strings.ReplaceAll(flags.FlagUsagesWrapped(110), noise, strings.Repeat(" ", len(noise))))
	}
	fmt.Fprintf(&b, "\nExample:\n  %s\n", strings.ReplaceAll(c.example, "\n", "\n  "))
	return b.String()
}

func overview() string {
	var b strings.Builder
	b.WriteString("retrace replays MPI traces on a simulated platform, with SimGrid's timing model.\n\n" +
		"Usage: retrace COMMAND [ARGUMENT]...\n\nCommands:\n")
	for _, c := range commands() {
		fmt.Fprintf(&b, "  %-12s %s\n", c.name, c.summary)
	}
	b.WriteString("\nExample:\n  retrace replay trace.txt --platform cluster.xml --explain\n\n" +
		"Exit status: 0 success; 1 bad input, a deadlock, findings or a difference; 2 bad usage.\n" +
		"'retrace COMMAND --help' describes one command.\n")
	return b.String()
}

// didYouMean returns the end of a message about a mistyped word, or nothing if no name is near.
func didYouMean(word string, names []string) string {
	if near, ok := suggest.Nearest(word, slices.Values(names)); ok {
		return "; did you mean " + near + "?"
	}
	return ""
}
