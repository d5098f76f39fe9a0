package value

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/sluice/sluice/internal/rules/fault"
)

// Operation is one of + - * / %.
type Operation byte

// Calculate gives the exact result of an operation on two numbers. If either is a decimal, so is the result.
func (a *Arena) Calculate(op Operation, x, y *Value) (*Value, error) {
	if (op == '/' || op == '%') && y.Sign() == 0 {
		return nil, fault.New(fault.Number, "division by zero")
	}
	f := (x.flags | y.flags) & (decimal | inexact)
	if f&decimal != 0 {
		return a.calculateDecimal(op, x, y)
	}
	if x.small() && y.small() {
		if num, den, ok := calculateSmall(op, x, y); ok {
			return a.smallNumber(num, den, f), nil
		}
	}
	p, q, err := a.fractions(x, y)
	if err != nil {
		return nil, err
	}
	r := new(big.Rat)
	switch op {
	case '+':
		r.Add(p, q)
	case '-':
		r.Sub(p, q)
	case '*':
		r.Mul(p, q)
	case '/':
		r.Quo(p, q)
	case '%':
		r.Quo(p, q)
		r.Sub(p, r.Mul(q, r.SetInt(new(big.Int).Quo(r.Num(), r.Denom()))))
	}
	return a.fromFraction(r, f)
}

func calculateSmall(op Operation, x, y *Value) (num, den int64, ok bool) {
	if op == '*' || op == '/' {
		p, q := y.num, y.den
		if op == '/' {
			p, q = q, p
			if q < 0 {
				p, q = -p, -q
			}
		}
		num, numFits := mul(x.num, p)
		den, denFits := mul(x.den, q)
		return num, den, numFits && denFits
	}
	p, q, den, ok := align(x, y)
	switch {
	case !ok:
		return 0, 0, false
	case op == '%':
		return p % q, den, true
	case op == '-':
		q = -q
	}
	num = p + q
	return num, den, (num > p) == (q > 0) && num != math.MinInt64
}

// align gives the numerators of two small numbers over their least common denominator.
func align(x, y *Value) (p, q, den int64, ok bool) {
	var xBy, yBy int64
	switch {
	case x.den == y.den:
		return x.num, y.num, x.den, true
	case x.den == 1 || y.den == 1:
		xBy, yBy = y.den, x.den
	default:
		common := gcd(x.den, y.den)
		xBy, yBy = y.den/common, x.den/common
	}
	p, pFits := mul(x.num, xBy)
	q, qFits := mul(y.num, yBy)
	den, denFits := mul(x.den, xBy)
	return p, q, den, pFits && qFits && denFits
}

func mul(x, y int64) (product int64, fits bool) {
	high, low := bits.Mul64(uint64(abs(x)), uint64(abs(y)))
	return x * y, high == 0 && low <= math.MaxInt64
}

func abs(n int64) int64 { return max(n, -n) }

// Power is exact for a whole exponent, and floating-point for any other.
func (a *Arena) Power(x, y *Value) (*Value, error) {
	n, whole := y.Int()
	if !whole {
		return a.root(x, y)
	}
	result, err := a.smallNumber(1, 1, (x.flags|y.flags)&(decimal|inexact)), error(nil)
	one := result
	for rest := uint64(abs(n)); rest > 0 && err == nil; rest >>= 1 {
		if rest&1 != 0 {
			result, err = a.Calculate('*', result, x)
		}
		if rest > 1 && err == nil {
			x, err = a.Calculate('*', x, x)
		}
	}
	if n < 0 && err == nil {
		return a.Calculate('/', one, result)
	}
	return result, err
}

// Rounding says how to round to a whole number.
type Rounding int

// The roundings.
const (
	TowardZero Rounding = iota
	Floor
	Ceiling
	HalfAwayFromZero
)

// adjustment is what to add to a truncated quotient, given the remainder's sign and whether it is at least a half.
func (r Rounding) adjustment(sign int, half bool) int64 {
	if r == Floor && sign < 0 || r == Ceiling && sign > 0 || r == HalfAwayFromZero && half {
		return int64(sign)
	}
	return 0
}

func (r Rounding) small(num, den int64) int64 {
	rest := num % den
	return num/den + r.adjustment(int(min(max(rest, -1), 1)), abs(rest) >= den-abs(rest))
}

func (r Rounding) big(f *big.Rat) *big.Int {
	whole, rest := new(big.Int).QuoRem(f.Num(), f.Denom(), new(big.Int))
	return whole.Add(whole, big.NewInt(r.adjustment(rest.Sign(), rest.Lsh(rest, 1).CmpAbs(f.Denom()) >= 0)))
}

// Round gives a whole number.
func (a *Arena) Round(v *Value, rounding Rounding) (*Value, error) {
	if v.flags&inexact != 0 && rounding != HalfAwayFromZero && v.nearlyWhole() {
		return nil, errRounding("whole number")
	}
	if v.small() {
		return a.Int(rounding.small(v.num, v.den)), nil
	}
	r, _, err := a.fractions(v, v)
	if err != nil {
		return nil, err
	}
	return a.fromFraction(new(big.Rat).SetInt(rounding.big(r)), 0)
}
