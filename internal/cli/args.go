package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst lets the flags of our commands follow their arguments, as in `sluice rules try job.yaml --json`.
// The flag parser stops at the first argument, and would pass over the rest in silence, --dry-run among them.
func flagsFirst(commands []*cli.Command, args []string) []string {
	var command *cli.Command
	start := 1
	for start < len(args) && isFlag(args[start]) { // of the root, such as -e, which all take a value here
		start++
		if !strings.Contains(args[start-1], "=") {
			start++
		}
	}
	for ; start < len(args); start++ {
		i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[start]) })
		if i < 0 {
			break
		}
		command, commands = commands[i], commands[i].Subcommands
	}
	if command == nil || len(commands) > 0 {
		return args
	}
	ordered, operands := slices.Clone(args[:start]), []string{"--"}
	for rest := args[start:]; len(rest) > 0; rest = rest[1:] {
		switch word := rest[0]; {
		case word == "--":
			return slices.Concat(ordered, operands, rest[1:])
		case !isFlag(word):
			operands = append(operands, word)
		case !takesValue(command, word):
			ordered = append(ordered, word)
		case len(rest) == 1:
			return append(ordered, word) // for the parser to say that the value is missing
		default:
			ordered, rest = append(ordered, word, rest[1]), rest[1:]
		}
	}
	return append(ordered, operands...)
}

// isFlag is false for "-", which stands for standard input, and for a negative number.
func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9')
}

func takesValue(command *cli.Command, word string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		valued, ok := flag.(cli.DocGenerationFlag)
		return ok && valued.TakesValue() && slices.Contains(flag.Names(), strings.TrimLeft(word, "-"))
	})
}
