package row

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/value"
)

// role is what a column that is none of a rule's own says about the rule.
type role int

const (
	unknown     role = iota
	bookkeeping      // who changed it, when and why
	deletion         // when it was deleted
	schedule         // when it holds
)

var (
	bookkeepingNames = []string{"name", "description", "comment", "owner", "version", "_id", "team", "tags", "note", "notes", "remark", "remarks"}

	wordStart     = regexp.MustCompile(`([a-z\d])([A-Z])`)
	deletionWords = anyWord(`(soft)?delet\w*|del|remov\w*|destroy\w*|discard\w*|archiv\w*|trash\w*|purg\w*|eras\w*`)
	scheduleWords = anyWord(`expir\w*|exp|ttl|deadline|due|sunset|(in)?valid|validity|invalidat\w*|effect\w*|eff|schedul\w*|` +
		`start\w*|begin\w*|end|ends|ended|ending|finish\w*|stop\w*|from|to|since|until|till|before|after|open|close[sd]?|` +
		`enable|(in)?active|activate|activation|publish|launch|live|online|offline|resume|` +
		`disabl\w*|deactivat\w*|paus\w*|suspen\w*|revok\w*|retir\w*|cancel\w*|terminat\w*`)
	// instruction is a name that ends as created_by does, but asks for something to be done.
	instruction = regexp.MustCompile(`^(expires?|valid|start|end|key|group|partition|shard|order|sort|filter|route|split|mask|dedupe?)_by$`)
)

func anyWord(words string) *regexp.Regexp { return regexp.MustCompile(`(^|_)(` + words + `)_`) }

func roleOf(column string) role {
	name := strings.ToLower(wordStart.ReplaceAllString(column, "${1}_$2"))
	switch stamp := strings.HasSuffix(name, "_at") || strings.HasSuffix(name, "_time"); {
	case stamp && scheduleWords.MatchString(name):
		return schedule
	case stamp && deletionWords.MatchString(name):
		return deletion
	case stamp, strings.HasSuffix(name, "_by") && !instruction.MatchString(name), slices.Contains(bookkeepingNames, strings.ToLower(column)):
		return bookkeeping
	}
	return unknown
}

var leadingDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)

// readStamp says whether a cell holds a real time. Where a column cannot be NULL, ORMs write 0, a zero date or the
// start of 1970 for none, which west of Greenwich reads as 1969. It gives false for ok if the cell could mean either.
func readStamp(v *value.Value) (set, ok bool) {
	if isUnset(v) || v.Is(value.Bool) {
		return v == value.True, true
	}
	var arena value.Arena
	if n, isNumber := arena.ParseNumber(spelling(v)); isNumber {
		return n.Sign() > 0, true
	}
	date := leadingDate.FindString(spelling(v))
	return date > "1970-01-01", date != "" && date < "9999" // some write the last date for "never"
}

func errDeletionStamp() *fault.Error {
	return fault.New(fault.Rule, "the column must hold the time of the rule's deletion, or NULL").
		Hinted("write it as 2025-03-01 10:00:00; or leave the column out of the query, and select only the live rules")
}

func errSchedule() *fault.Error {
	return fault.New(fault.Rule, "a rule has no schedule, so this time would be ignored").
		Hinted("leave the column out of the query, and compute enabled from it there, or test timestamp in the filter")
}
