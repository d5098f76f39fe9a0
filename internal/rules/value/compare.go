package value

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// Confusable says whether values of two kinds may stand for the same thing, as "12" and 12 do. Comparing them is an
// error. If they were just unequal, a rule would silently miss records.
func Confusable(x, y Kind) bool {
	const alike = Bool | Text | Bytes | Number | Time | Duration
	return x != y && x&alike != 0 && y&alike != 0 && x|y != Text|Bytes
}

// ErrCompare is the error for comparing values of two kinds.
func ErrCompare(x, y Kind) *fault.Error {
	err := &fault.Error{Kind: fault.Type, Cause: "cannot compare " + x.String() + " with " + y.String()}
	switch (x | y) &^ (Nil | Bytes) {
	case Bool | Text, Bool | Number:
		err.Hint = `list each spelling that counts, as in x in [true, "true", 1]`
	case Text | Number:
		err.Hint = "convert one side with int(), decimal() or string()"
	case Time | Text:
		err.Hint = "date() makes a time of text"
	case Time | Number:
		err.Hint = "convert one side with fromUnix() or toUnix()"
	case Duration | Number, Duration | Text:
		err.Hint = `write a duration as duration("90s")`
	}
	return err
}

// Equal compares by value: 1.0 equals 1, and the order of an object's keys does not count.
func (a *Arena) Equal(x, y *Value) (bool, error) { return a.equal(x, y, 0) }

func (a *Arena) equal(x, y *Value, depth int) (bool, error) {
	kind := x.Kind()
	if kind != y.Kind() {
		return false, a.checkUnequal(x, y)
	}
	switch kind {
	case Text, Bytes:
		s, t := x.Text(), y.Text()
		return len(s) == len(t) && a.SpendBytes(len(s)) && s == t, nil
	case Number, Time, Duration:
		order, err := a.Compare(x, y)
		return order == 0, err
	case List, Object:
		return a.equalMembers(x, y, depth+1)
	case Zone:
		return x.Zone().String() == y.Zone().String(), nil
	}
	return x == y, nil
}

// checkUnequal fails if two values of different kinds may yet stand for the same thing.
func (a *Arena) checkUnequal(x, y *Value) error {
	if Confusable(x.Kind(), y.Kind()) {
		return ErrCompare(x.kind, y.kind)
	}
	if y.Is(List|Object) || x.Is(Text) {
		x, y = y, x
	}
	switch {
	case x == nil || y == nil || y.Is(List|Object):
	case x.kind == Bytes && y.kind == Text && !a.isASCII(y.Text()): // the bytes may be that very text, in another encoding
		return ErrNotText()
	case x.kind == List && a.holds(x, y):
		return ErrCompare(List, y.kind).Hinted("to search a list, write x in list")
	case x.kind == Object && len(x.Items()) == 1 && a.holds(x, y): // as Avro's JSON wraps a value that may be null
		return ErrCompare(Object, y.kind).Hinted("compare the object's one field")
	}
	return nil
}

func (a *Arena) holds(container, scalar *Value) bool {
	items := container.Items()
	return a.Spend(len(items)) && slices.ContainsFunc(items, func(item Item) bool {
		if item.Value.Kind() != scalar.kind {
			return false
		}
		same, _ := a.Equal(item.Value, scalar)
		return same
	})
}

func (a *Arena) isASCII(text string) bool {
	a.SpendBytes(len(text))
	return utf8.RuneCountInString(text) == len(text)
}

// ErrNotText is the error for data that is not UTF-8, where text is looked for in it.
func ErrNotText() *fault.Error {
	return fault.New(fault.Type, "the data is not UTF-8, so it may hold the text in another encoding").Hinted(`test for such data with type(x) == "bytes"`)
}

func (a *Arena) equalMembers(x, y *Value, depth int) (bool, error) {
	xs, ys := x.Items(), y.Items()
	switch {
	case len(xs) != len(ys):
		return false, nil
	case depth > jsonscan.MaxDepth:
		return false, ErrTooDeep()
	case !a.Spend(len(xs)):
		return false, ErrExhausted()
	}
	for i, item := range xs {
		other, ok := ys[i].Value, true
		a.SpendBytes(len(item.Key))
		if item.Key != ys[i].Key {
			other, ok = y.Field(item.Key)
		}
		if same, err := a.equal(item.Value, other, depth); !ok || !same || err != nil {
			return false, err
		}
	}
	return true, nil
}

// Compare orders two numbers, texts, times or durations.
func (a *Arena) Compare(x, y *Value) (int, error) {
	if x.Kind() == y.Kind() {
		switch x.Kind() {
		case Number:
			return a.compareNumbers(x, y)
		case Text:
			a.SpendBytes(min(len(x.Text()), len(y.Text())))
			return strings.Compare(x.Text(), y.Text()), nil
		case Time, Duration:
			return cmp.Or(cmp.Compare(x.num, y.num), cmp.Compare(x.den, y.den)), nil
		}
	}
	return 0, ErrCompare(x.Kind(), y.Kind())
}

func (a *Arena) compareNumbers(x, y *Value) (int, error) {
	if (x.flags|y.flags)&inexact != 0 && within(compareMargin, x.Float(), y.Float()) {
		return 0, errRounding("comparison")
	}
	if x.small() && y.small() {
		return compareSmall(x, y), nil
	}
	if p, q := x.asAPD(), y.asAPD(); p != nil && q != nil {
		a.Spend(bigSteps + (p.Coeff.BitLen()+q.Coeff.BitLen())/4)
		return p.Cmp(q), nil
	}
	p, q, err := a.fractions(x, y)
	if err != nil {
		return 0, err
	}
	return p.Cmp(q), nil
}

// compareSmall cross-multiplies in 128 bits, which cannot overflow.
func compareSmall(x, y *Value) int {
	if x.den == y.den || (x.num < 0) != (y.num < 0) {
		return cmp.Compare(x.num, y.num)
	}
	pHigh, pLow := bits.Mul64(uint64(abs(x.num)), uint64(y.den))
	qHigh, qLow := bits.Mul64(uint64(abs(y.num)), uint64(x.den))
	order := cmp.Or(cmp.Compare(pHigh, qHigh), cmp.Compare(pLow, qLow))
	if x.num < 0 {
		return -order
	}
	return order
}
