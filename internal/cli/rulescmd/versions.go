package rulescmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/liverules/history"
	"github.com/sluice/sluice/internal/rules"
	"github.com/sluice/sluice/internal/sql/rulestable"
)

func versionFlag(usage string) cli.Flag { return &cli.StringFlag{Name: "version", Usage: usage} }

// readHistory gives one version or more, the oldest first.
func readHistory(c *cli.Context, processor *job.Rules) ([]history.Version, error) {
	ctx, cancel := withTimeout(c)
	defer cancel()
	log, err := processor.ReadHistory(ctx)
	if err != nil {
		return nil, withCause(ctx, err)
	}
	for _, damage := range log.Damaged {
		warn(c, "%s", damage)
	}
	if len(log.Versions) == 0 {
		return nil, errors.New("the job has no history: it has not run with rules from a source, or could not write to sluice.jobs, which `sluice doctor` checks")
	}
	return log.Versions, nil
}

// findVersion takes a version's number, or its hash. Versions that share a hash have the same rules.
func findVersion(versions []history.Version, wanted string) (history.Version, error) {
	for _, version := range slices.Backward(versions) {
		if wanted == strconv.FormatInt(version.Number, 10) || len(wanted) == hashLength && strings.EqualFold(wanted, version.Version()) {
			return version, nil
		}
	}
	return history.Version{}, fmt.Errorf("the history has no version %q: it has %s, whose numbers and hashes `sluice rules history` shows", wanted, span(versions))
}

const hashLength = 12

func span(versions []history.Version) string {
	if len(versions) == 1 {
		return fmt.Sprintf("version %d", versions[0].Number)
	}
	return fmt.Sprintf("versions %d to %d", versions[0].Number, versions[len(versions)-1].Number)
}

func errNeverInForce(id string, versions []history.Version) error {
	return fmt.Errorf("no rule %q was in force in the history, which has %s", id, span(versions))
}

func rulesByID(set history.Set) map[string]rules.Rule {
	index := make(map[string]rules.Rule, len(set.Rules))
	for _, rule := range set.Rules {
		index[rule.ID] = rule
	}
	return index
}

// rowOf gives nil if there is no such rule.
func rowOf(index map[string]rules.Rule, id string) *rulestable.Row {
	rule, found := index[id]
	if !found {
		return nil
	}
	return rulestable.RowsOf([]rules.Rule{rule})[0]
}
