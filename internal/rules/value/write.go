package value

import (
	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// AppendResult appends text and binary data as they are, and anything else as JSON.
func (a *Arena) AppendResult(dst []byte, v *Value) ([]byte, error) {
	switch {
	case !v.Is(Text | Bytes):
		return a.AppendJSON(dst, v)
	case v.kind == Bytes && v.raw != "":
		return dst, fault.New(fault.Type, "the text is cut inside a character")
	}
	a.SpendBytes(len(v.Text()))
	return append(dst, v.Text()...), nil
}

// AppendJSON appends compact JSON. What was read is written as it was spelled.
func (a *Arena) AppendJSON(dst []byte, v *Value) ([]byte, error) {
	if v != nil && v.raw != "" && v.flags&spaced == 0 && a.SpendAppend(dst, len(v.raw)) {
		return append(dst, v.raw...), nil
	}
	return a.appendJSON(dst, v, 0)
}

func (a *Arena) appendJSON(dst []byte, v *Value, depth int) ([]byte, error) {
	switch {
	case v == nil:
		return append(dst, "null"...), nil
	case v.raw != "":
		if !a.SpendAppend(dst, stepBytes+len(v.raw)) {
			return dst, ErrExhausted()
		}
		if v.flags&spaced != 0 {
			return jsonscan.AppendCompact(dst, v.raw), nil
		}
		return append(dst, v.raw...), nil
	case !a.SpendAppend(dst, stepBytes+len(v.text)):
		return dst, ErrExhausted()
	}
	switch v.kind {
	case Number:
		return v.appendDigits(dst), nil
	case Text:
		return jsonscan.AppendQuoted(dst, v.text), nil
	case List, Object:
		return a.appendMembers(dst, v, depth+1)
	case Time:
		return append(v.AppendTime(append(dst, '"')), '"'), nil
	}
	err := fault.New(fault.Type, "%s cannot be written as JSON", v.kind)
	switch v.kind {
	case Bytes:
		err.Hint = "toBase64() makes text of it"
	case Duration:
		err.Hint = "choose a unit, as in (a - b).Seconds()"
	}
	return dst, err
}

func (a *Arena) appendMembers(dst []byte, v *Value, depth int) (_ []byte, err error) {
	if depth > jsonscan.MaxDepth {
		return dst, ErrTooDeep()
	}
	brackets := "[]"
	if v.kind == Object {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i, item := range v.items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.kind == Object {
			a.SpendBytes(len(item.Key))
			dst = append(jsonscan.AppendQuoted(dst, item.Key), ':')
		}
		if dst, err = a.appendJSON(dst, item.Value, depth); err != nil {
			return dst, err
		}
	}
	return append(dst, brackets[1]), nil
}

// ErrTooDeep is the error for a value that a rule has nested past the limit.
func ErrTooDeep() *fault.Error {
	return fault.New(fault.Limit, "a value is nested more than %d deep", jsonscan.MaxDepth)
}
