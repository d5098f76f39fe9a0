package replaycmd

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/cli/cmdutil"
	"github.com/sluice/sluice/internal/job"
	"github.com/sluice/sluice/internal/kafka"
	"github.com/sluice/sluice/internal/liverules"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/rules"
)

// bounds turns the flags of a backfill into offsets.
type bounds struct {
	*setup
	sources *kafka.Onlooker
	rule    string
	flags   flags
	from    kafka.Start
	to      *kafka.Start // nil ends where the job first ran the rule
	force   bool

	said map[string]bool // Each attempt surveys anew.
}

// survey fixes the range in the position, unless an earlier run of the same command has.
func (b *bounds) survey(ctx context.Context, at *position, now inForce) (t terrain, err error) {
	rule, err := now.find(b.rule)
	if err != nil {
		return t, refusal{err}
	}
	if processor := b.processor(); !processor.IsOnEveryPath() {
		return t, refusal{fmt.Errorf("%s: records can go around it, and a backfill would write those a second time. Backfill with a config that drops them", processor)}
	}
	if t.sources, err = b.sources.Passed(ctx); err != nil {
		return t, err
	}
	passed := b.readBy(rule, t.sources)
	if len(passed) == 0 {
		return t, refusal{fmt.Errorf("rule %q is for the topic %s, which the job does not read", rule.ID, rule.SourceTopic)}
	}
	stored := at.Backfills.of(b.rule)
	if stored.flags != b.flags {
		asked, err := b.findRange(ctx, passed)
		if err != nil {
			return t, err
		}
		stored.flags, stored.Range = b.flags, offsets{}.add(asked...)
		if t.sources, err = b.sources.Passed(ctx); err != nil { // The job may have first run the rule only just now.
			return t, err
		}
	}
	readable, _ := stored.Range.split(t.sources...)
	_, t.todo = stored.Done.split(readable...)
	b.sayLeftOut(stored, t.todo)
	if t.letters, err = b.letterExtents(ctx); err != nil {
		return t, err
	}
	return t, b.checkReplays(ctx, at, t)
}

// processor gives the one whose rules can be backfilled. inForce.find has seen that there is one.
func (b *bounds) processor() *job.Rules {
	all := b.job.StreamRules()
	return all[max(0, slices.IndexFunc(all, func(r *job.Rules) bool { return r.Isolation() == rules.IsolateRule }))]
}

// readBy leaves out the topics that a rule does not name, unless an earlier processor may change a record's topic.
func (b *bounds) readBy(rule rules.Rule, sources []kafka.Extent) []kafka.Extent {
	return slices.DeleteFunc(slices.Clone(sources), func(e kafka.Extent) bool {
		return !rules.MatchesTopic(rule.SourceTopic, e.Topic) && b.job.SeesInputAsRead(b.processor())
	})
}

// findRange gives the offsets that the flags stand for now.
func (b *bounds) findRange(ctx context.Context, passed []kafka.Extent) (asked []kafka.Extent, _ error) {
	starts, err := b.sources.OffsetsAt(ctx, b.from, passed)
	if err != nil {
		return nil, err
	}
	var cut []string
	for _, e := range passed {
		if starts[e.Of()] <= e.Start && e.Start > 0 && b.from != (kafka.Start{}) {
			cut = append(cut, fmt.Sprintf("%s (before offset %d)", e.Of(), e.Start))
		}
		asked = append(asked, e.Between(max(e.Start, starts[e.Of()]), e.End))
	}
	if len(cut) > 0 {
		b.say("Records since %s may be missing: retention has deleted all older ones in %s. The backfill begins with the oldest that are left.", b.from, listed(cut))
	}
	firstRuns, err := b.firstRuns(ctx, passed)
	if err != nil {
		return nil, err
	}
	if b.to == nil {
		return asked, b.endAtFirstRun(asked, firstRuns)
	}
	return asked, b.endAtTime(ctx, asked, firstRuns)
}

func (b *bounds) endAtFirstRun(asked []kafka.Extent, firstRuns map[record.Partition]int64) error {
	var unknown []string
	for i, e := range asked {
		if first, known := firstRuns[e.Of()]; known {
			asked[i].End = first
		} else if length(e) > 0 {
			unknown = append(unknown, e.Of().String())
		}
	}
	if len(unknown) > 0 {
		return refusal{fmt.Errorf("it is not on record where the job first ran rule %q in %s. If the rule is new, wait until the job runs it. Otherwise say where to end, with --to TIME", b.rule, listed(unknown))}
	}
	return nil
}

func (b *bounds) endAtTime(ctx context.Context, asked []kafka.Extent, firstRuns map[record.Partition]int64) error {
	ends, err := b.sources.OffsetsAt(ctx, *b.to, asked)
	if err != nil {
		return err
	}
	var overlap int64
	var behind, unknown []string
	for i, e := range asked {
		if ends[e.Of()] > e.End {
			behind = append(behind, e.Of().String())
		}
		e.End = min(e.End, ends[e.Of()])
		asked[i] = e
		if first, known := firstRuns[e.Of()]; known {
			overlap += length(e.Between(max(e.Start, first), e.End))
		} else if length(e) > 0 {
			unknown = append(unknown, e.Of().String())
		}
	}
	if len(behind) > 0 {
		b.say("The job has not come as far as %s in %s. The backfill ends at the job's offsets, and leaves the rest to it.", b.to, listed(behind))
	}
	if overlap > 0 {
		b.say("The range overlaps what the job has run: %d offsets lie after its first run of rule %q. The results that it wrote for them will be there twice.", overlap, b.rule)
	}
	if len(unknown) > 0 {
		b.say("It is not on record where the job first ran rule %q in %s. Any results that it wrote in this range will be there twice.", b.rule, listed(unknown))
	}
	return nil
}

// firstRuns gives the offsets at which the job first ran the rule, in those partitions of which that is on record.
func (b *bounds) firstRuns(ctx context.Context, passed []kafka.Extent) (map[record.Partition]int64, error) {
	log, err := b.processor().ReadHistory(ctx)
	switch {
	case errors.Is(err, liverules.ErrNoHistory):
		return nil, nil
	case err != nil && b.to == nil:
		return nil, fmt.Errorf("reading where the job first ran the rule, which --to can stand in for: %w", err)
	case err != nil:
		b.say("The job's history cannot be read: %v.", err)
		return nil, nil
	}
	firstRuns, byTopic := map[record.Partition]int64{}, map[string]record.Positions{}
	for _, e := range passed {
		if _, asked := byTopic[e.Topic]; !asked {
			byTopic[e.Topic], _ = log.FirstRun(b.rule, e.Topic)
		}
		if at, known := byTopic[e.Topic][e.Of()]; known && e.MayBeOf(hex.EncodeToString(at.TopicID[:])) {
			firstRuns[e.Of()] = at.Offset
		}
	}
	return firstRuns, nil
}

func (b *bounds) sayLeftOut(stored *backfilled, todo []kafka.Extent) {
	done, rest := stored.Done.split(stored.Range.extents()...)
	if length(done...) > 0 {
		b.say("Skipping %d offsets that have been backfilled for rule %q.", length(done...), b.rule)
	}
	if gone := length(rest...) - length(todo...); gone > 0 {
		b.say("%d offsets of the range cannot be read any more: they were deleted since this backfill first ran, or the job was moved back.", gone)
	}
}

// checkReplays refuses records that a replay may have run the rule on, where the letters that would tell are gone.
func (b *bounds) checkReplays(ctx context.Context, at *position, t terrain) error {
	if b.force {
		return nil
	}
	for _, times := range at.Replays.unknown(b.rule, t.letters) {
		from, to := kafka.StartAt(time.UnixMilli(times[0])), kafka.StartAt(time.UnixMilli(times[1]))
		starts, err := b.sources.OffsetsAt(ctx, from, t.todo)
		if err != nil {
			return err
		}
		ends, err := b.sources.OffsetsAt(ctx, to, t.todo)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(t.todo, func(e kafka.Extent) bool { return max(e.Start, starts[e.Of()]) < min(e.End, ends[e.Of()]) }) {
			return refusal{fmt.Errorf("a replay has run rule %q on dead letters of records from %s to %s, and the letters that would say which are gone. "+
				"Leave those times out with --from or --to, or double their results with --force", b.rule, timeText(times[0]), timeText(times[1]))}
		}
	}
	return nil
}

func (b *bounds) say(format string, args ...any) {
	if !b.said[format] {
		fmt.Fprintf(b.notes, format+"\n", args...)
	}
	b.said[format] = true
}

func listed(names []string) string { return cmdutil.List(names, 5) }
