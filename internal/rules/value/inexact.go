package value

import (
	"math"
	"strconv"

	"github.com/sluice/sluice/internal/rules/fault"
)

// Roots and logarithms use floating point, so their results are flagged as inexact. A comparison or a floor fails if
// the rounding error could change its result: log2(1000) / log2(10) comes out just under 3.

// Log2 gives the logarithm to base 2.
func (a *Arena) Log2(x *Value) (*Value, error) {
	return a.approximate(math.Log2(x.Float()), func(whole *Value) bool { return a.samePower(a.Int(2), whole, x, a.Int(1)) })
}

// root is Power for an exponent that is not an int64.
func (a *Arena) root(x, y *Value) (*Value, error) {
	exponent, err := y.fraction()
	f := math.Pow(x.Float(), y.Float())
	if err != nil || exponent.IsInt() || f == 0 && x.Sign() != 0 {
		return nil, errOverflow()
	}
	return a.approximate(f, func(whole *Value) bool {
		p, q := exponent.Num(), exponent.Denom()
		return y.flags&inexact == 0 && p.IsInt64() && q.IsInt64() && a.samePower(whole, a.Int(q.Int64()), x, a.Int(p.Int64()))
	})
}

// approximate gives f as an inexact number. If isResult confirms the nearest whole number, it gives that, as exact.
func (a *Arena) approximate(f float64, isResult func(whole *Value) bool) (*Value, error) {
	switch nearest := math.Round(f); {
	case math.IsNaN(f):
		return nil, fault.New(fault.Number, "the result is not a number")
	case math.IsInf(f, 0):
		return nil, errOverflow()
	case within(compareMargin, f, nearest):
		if whole := a.float(nearest); isResult(whole) {
			return whole, nil
		}
	}
	v := a.float(f)
	v.flags |= inexact
	return v, nil
}

func (a *Arena) float(f float64) *Value {
	v, _ := a.ParseNumber(strconv.FormatFloat(f, 'f', -1, 64))
	return v
}

// samePower says whether x**m is sure to equal y**n, for whole m and n.
func (a *Arena) samePower(x, m, y, n *Value) bool {
	p, pErr := a.Power(x, m)
	q, qErr := a.Power(y, n)
	if pErr != nil || qErr != nil {
		return false
	}
	same, err := a.Equal(p, q)
	return same && err == nil
}

// The relative errors that an inexact number may have. The one for rounding is smaller, so that fewer large
// numbers count as nearly whole.
const compareMargin, roundMargin = 1e-12, 1e-14

func within(margin, f, g float64) bool { return math.Abs(f-g) <= margin*math.Abs(f) }

// nearlyWhole says whether an inexact number could lie on either side of a whole one.
func (v *Value) nearlyWhole() bool {
	f := v.Float()
	return f != 0 && within(roundMargin, f, math.Round(f))
}

func errRounding(what string) *fault.Error {
	return fault.New(fault.Number, "rounding would decide this %s", what).
		Hinted("a root or a logarithm is not exact: round it first, with decimal(x, scale)")
}
