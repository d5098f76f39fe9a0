package value

import (
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"
)

// A decimal is a number that keeps its scale: 1.50 * 2 is 3.00. A small one's denominator is a power of ten.

// MaxScale is the most places that a decimal can be rounded to.
const MaxScale = 100

var (
	exactContext    = apd.Context{Precision: maxDigits, MaxExponent: 308, MinExponent: -308, Traps: apd.DefaultTraps | apd.Inexact}
	roundingContext = apd.Context{Precision: maxDigits, MaxExponent: 308, MinExponent: -308, Traps: apd.DefaultTraps, Rounding: apd.RoundHalfUp}
	divisionContext = apd.Context{Precision: 34, MaxExponent: 308, MinExponent: -308, Traps: apd.DefaultTraps, Rounding: apd.RoundHalfUp}
)

// Decimal converts a number to a decimal with the same digits. A fraction that never ends, such as 1/3, gets 34 digits.
func (a *Arena) Decimal(v *Value) (*Value, error) {
	if v.flags&decimal != 0 {
		return v, nil
	}
	if v.small() {
		if num, scale, ok := v.scaled(); ok {
			return a.smallNumber(num, powersOfTen[scale], decimal), nil
		}
	}
	r, _, err := a.fractions(v, v)
	if err != nil {
		return nil, err
	}
	if _, exact := r.FloatPrec(); !exact {
		return a.divide(decimalOf(r.Num(), 0), decimalOf(r.Denom(), 0))
	}
	d, _, err := exactContext.NewFromString(v.digits())
	return a.fromDecimal(d, err)
}

// Rescale gives a decimal with exactly scale digits after the point, rounded half away from zero.
func (a *Arena) Rescale(v *Value, scale int) (*Value, error) {
	if v.small() && scale < len(powersOfTen) {
		common := gcd(powersOfTen[scale], v.den)
		if num, fits := mul(v.num, powersOfTen[scale]/common); fits {
			return a.smallNumber(HalfAwayFromZero.small(num, v.den/common), powersOfTen[scale], decimal), nil
		}
	}
	if v.flags&decimal != 0 {
		d := new(apd.Decimal)
		_, err := roundingContext.Quantize(d, v.asAPD(), int32(-scale))
		return a.fromDecimal(d, err)
	}
	r, _, err := a.fractions(v, v)
	if err != nil {
		return nil, err
	}
	shifted := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
	d := decimalOf(HalfAwayFromZero.big(shifted.Mul(shifted, r)), scale)
	_, err = exactContext.Round(d, d)
	return a.fromDecimal(d, err)
}

func (a *Arena) calculateDecimal(op Operation, x, y *Value) (_ *Value, err error) {
	if x, err = a.Decimal(x); err != nil {
		return nil, err
	}
	if y, err = a.Decimal(y); err != nil {
		return nil, err
	}
	if x.small() && y.small() {
		if num, den, ok := calculateSmall(op, x, y); ok && op != '/' {
			return a.smallNumber(num, den, decimal), nil
		} else if ok {
			quotient := Value{num: num, den: den}
			if num, scale, ok := quotient.scaled(); ok {
				return a.Rescale(a.smallNumber(num, powersOfTen[scale], 0), max(scale, scaleOf(x.den)-scaleOf(y.den)))
			}
		}
	}
	p, q, d := x.asAPD(), y.asAPD(), new(apd.Decimal)
	switch op {
	case '+':
		_, err = exactContext.Add(d, p, q)
	case '-':
		_, err = exactContext.Sub(d, p, q)
	case '*':
		_, err = exactContext.Mul(d, p, q)
	case '%':
		_, err = exactContext.Rem(d, p, q)
	case '/':
		return a.divide(p, q)
	}
	return a.fromDecimal(d, err)
}

// divide gives an exact quotient the scale of p minus that of q, or more if it needs more: 10.00 / 4 is 2.50.
func (a *Arena) divide(p, q *apd.Decimal) (*Value, error) {
	d := new(apd.Decimal)
	condition, err := divisionContext.Quo(d, p, q)
	if err == nil && !condition.Inexact() {
		d.Reduce(d)
		if d.Exponent > p.Exponent-q.Exponent {
			_, err = exactContext.Quantize(d, d, p.Exponent-q.Exponent)
		}
	}
	return a.fromDecimal(d, err)
}

func decimalOf(num *big.Int, scale int) *apd.Decimal {
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(num), int32(-scale))
}

// asAPD converts a decimal, or a small number whose denominator is a power of ten. It gives nil for other numbers.
func (v *Value) asAPD() *apd.Decimal {
	switch {
	case v.small() && scaleOf(v.den) >= 0:
		return apd.New(v.num, int32(-scaleOf(v.den)))
	case v.rare != nil:
		return v.rare.decimal
	}
	return nil
}

func (a *Arena) fromDecimal(d *apd.Decimal, err error) (*Value, error) {
	if err == nil && d.Exponent > 0 { // so that no decimal has a negative scale
		_, err = exactContext.Quantize(d, d, 0)
	}
	if err != nil || d.Exponent < -maxDigits {
		return nil, errOverflow()
	}
	a.Spend(bigSteps + d.Coeff.BitLen()/4)
	d.Negative = d.Negative && !d.IsZero()
	if scale := int(-d.Exponent); scale < len(powersOfTen) && d.Coeff.IsUint64() && d.Coeff.Uint64() <= math.MaxInt64 {
		return a.smallNumber(d.Coeff.Int64()*int64(d.Sign()), powersOfTen[scale], decimal), nil
	}
	v := a.smallNumber(0, 0, decimal)
	v.rare = &rare{decimal: d}
	return v, nil
}
