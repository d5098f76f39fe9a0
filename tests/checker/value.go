package checker

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/valyala/fastjson"
)

// A comparer tells whether two JSON texts hold the same value. The peers order keys and spell numbers in their own ways.
type comparer struct{ got, want fastjson.Parser }

func (c *comparer) same(got, want []byte) bool {
	if bytes.Equal(got, want) {
		return true
	}
	a, errA := c.got.ParseBytes(got)
	b, errB := c.want.ParseBytes(want)
	return errA == nil && errB == nil && sameValue(a, b)
}

func sameValue(a, b *fastjson.Value) bool {
	if a == nil || a.Type() != b.Type() {
		return false
	}
	switch a.Type() {
	case fastjson.TypeObject:
		same := a.GetObject().Len() == b.GetObject().Len()
		b.GetObject().Visit(func(key []byte, field *fastjson.Value) { same = same && sameValue(a.Get(string(key)), field) })
		return same
	case fastjson.TypeArray:
		return slices.EqualFunc(a.GetArray(), b.GetArray(), sameValue)
	case fastjson.TypeString:
		return bytes.Equal(a.GetStringBytes(), b.GetStringBytes())
	case fastjson.TypeNumber:
		return sameNumber(a.MarshalTo(make([]byte, 0, 32)), b.MarshalTo(make([]byte, 0, 32)))
	default:
		return true
	}
}

// sameNumber is exact: it never goes through a float.
func sameNumber(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, okX := new(big.Rat).SetString(string(a))
	y, okY := new(big.Rat).SetString(string(b))
	return okX && okY && x.Cmp(y) == 0
}
