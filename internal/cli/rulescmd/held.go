package rulescmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/rules"
)

// describeHeld names a held change and its cause in one line.
func describeHeld(change history.Change) string {
	return fmt.Sprintf("the held change to %s (%v)", rulesOfHeld(change), change.Faults)
}

func rulesOfHeld(change history.Change) string {
	if len(change.IDs()) == 0 {
		return "a row with no id"
	}
	return someOf(change.IDs())
}

// printHeld shows a held change with a caret for each of its faults.
func printHeld(out io.Writer, change history.Change) {
	say(out, "  held: the change to %s", rulesOfHeld(change))
	if len(change.Withdrawn) > 0 {
		say(out, "    it disables or deletes %s, whose records fail meanwhile", someOf(change.Withdrawn))
	}
	for _, fault := range change.Faults {
		for line := range strings.SplitSeq(fault.Render(), "\n") {
			say(out, "    %s", line)
		}
	}
}

// refusal shows a caret for each fault, and is nil if there is none.
func refusal(faults rules.Errors) error {
	if len(faults) == 0 {
		return nil
	}
	return cmdutil.RulesError([]error{faults})
}
