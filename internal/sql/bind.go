package sql

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"time"
)

// ComparesAsSorted says whether comparing such a column with a bound value agrees with ORDER BY.
func (k Kind) ComparesAsSorted() bool {
	return k&kindArray == 0 && k != kindJSON && k != kindLabel && k != kindBits
}

// SpelledUniquely says whether values that compare equal always have the same JSON. Under a collation, "a" and "A"
// may be equal; so are the decimals 1.0 and 1.00.
func (k Kind) SpelledUniquely() bool {
	return k == kindInteger || k == kindDate || k == kindDateTime || k == KindInstant || k == KindBinary
}

// BindValue converts a column's JSON back to an argument that compares equal to the stored value.
// Its error names what was expected, such as "a number", and never quotes the value.
func BindValue(k Kind, written json.RawMessage) (any, error) {
	text, quoted := string(written), len(written) > 0 && written[0] == '"'
	if quoted && json.Unmarshal(written, &text) != nil || string(written) == "null" {
		return nil, errors.New("a value")
	}
	switch {
	case k == kindInteger, k == KindAny && !quoted:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
		if k == KindAny {
			return BindValue(kindFloat64, written)
		}
		n, err := strconv.ParseUint(text, 10, 64)
		return n, wanted("a whole number", err)
	case k == kindFloat32:
		f, err := strconv.ParseFloat(text, 32)
		return f, wanted("a number", err)
	case k == kindFloat64:
		f, err := strconv.ParseFloat(text, 64)
		return f, wanted("a number", err)
	case k == kindDecimal: // MySQL would read text that is not a number as 0.
		if _, err := strconv.ParseFloat(text, 64); errors.Is(err, strconv.ErrSyntax) {
			return nil, wanted("a number", err)
		}
	case k == KindBinary:
		data, err := base64.StdEncoding.DecodeString(text)
		return data, wanted("base64", err)
	case k == kindDate, k == kindDateTime, k == KindInstant:
		if !isFixedTime(text) { // In MySQL a bad time matches no row. In PostgreSQL "now" changes with each query.
			return nil, errors.New(`a time such as "2026-01-31 23:59:00"`)
		}
		if t, err := time.Parse(time.RFC3339Nano, text); k == KindInstant && err == nil && !t.IsZero() { // The MySQL driver sends Go's zero time as 0000-00-00.
			return t, nil
		}
	}
	return text, nil
}

var timeForm = regexp.MustCompile(`^(\d{4,})-(\d\d)-(\d\d)(?:[ T](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::\d\d)?)?)?( BC)?$`)

// isFixedTime accepts every time that a row can hold, including MySQL's dates with month or day 0.
func isFixedTime(text string) bool {
	parts := timeForm.FindStringSubmatch(text)
	if parts == nil {
		return text == "infinity" || text == "-infinity"
	}
	year, _ := strconv.Atoi(parts[1])
	month, _ := strconv.Atoi(parts[2])
	day, _ := strconv.Atoi(parts[3])
	if parts[4] != "" {
		year = 1 - year
	}
	want := time.Month(max(month, 1))
	return time.Date(year, want, max(day, 1), 0, 0, 0, 0, time.UTC).Month() == want
}

func wanted(what string, err error) error {
	if err != nil {
		return errors.New(what)
	}
	return nil
}
