package value

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/rules/fault"
	"github.com/sluice/sluice/internal/rules/jsonscan"
)

// Numbers are exact. Nearly all are "small": a fraction of two int64s that is not reduced, so 12.50 is 1250/100.
// An operation that overflows an int64 is repeated with big.Rat or, for a decimal, with apd.

// Limits on numbers in arithmetic. A number that is only copied may have any size.
const (
	maxDigits    = 1000
	maxMagnitude = 1024 // in bits; a consumer that reads 64-bit floats cannot take more
	maxBits      = 8192 // of a numerator or denominator
	bigSteps     = 16   // the least that an operation on big numbers costs
)

var powersOfTen = func() (powers [19]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

// scaleOf gives the n for which den is 10^n, or -1.
func scaleOf(den int64) int {
	if n := bits.Len64(uint64(den)) * 1233 >> 12; powersOfTen[n] == den { // 1233/4096 is log10(2)
		return n
	}
	return -1
}

func errOverflow() *fault.Error {
	return fault.New(fault.Number, "overflow: the number is too large, too small or too long to compute with")
}

// Int wraps an integer.
func (a *Arena) Int(n int64) *Value {
	if n == math.MinInt64 { // not stored as a small number, because negating it would overflow
		v := a.new(Number)
		v.rare = &rare{fraction: big.NewRat(n, 1)}
		return v
	}
	return a.smallNumber(n, 1, 0)
}

func (a *Arena) smallNumber(num, den int64, f flags) *Value {
	v := a.new(Number)
	v.num, v.den, v.flags = num, den, f
	return v
}

// ParseNumber reads a number from text. Beyond JSON's spelling it takes a plus sign, leading zeros and a bare point.
func (a *Arena) ParseNumber(text string) (*Value, bool) {
	if !jsonscan.IsNumber(text) {
		if text = respell(text); !jsonscan.IsNumber(text) {
			return nil, false
		}
	}
	v := a.new(Number)
	v.raw, v.flags = text, pending
	return v, true
}

func respell(text string) string {
	sign := ""
	if strings.HasPrefix(text, "-") {
		sign, text = "-", text[1:]
	} else {
		text = strings.TrimPrefix(text, "+")
	}
	mantissa, exponent := text, ""
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		mantissa, exponent = text[:i], text[i:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	if whole+fraction == "" || strings.Trim(whole+fraction, "0123456789") != "" {
		return ""
	}
	if whole = strings.TrimLeft(whole, "0"); whole == "" {
		whole = "0"
	}
	if fraction != "" {
		whole += "."
	}
	return sign + whole + fraction + exponent
}

// small says whether num and den hold the number.
func (v *Value) small() bool {
	if v.flags&pending != 0 {
		v.decodeNumber()
	}
	return v.den != 0
}

func (v *Value) decodeNumber() {
	if v.flags&pending == 0 {
		return
	}
	v.flags &^= pending
	digits := strings.TrimPrefix(v.raw, "-")
	var num uint64
	scale := 0
	for i := range len(digits) {
		switch c := digits[i]; {
		case c == '.':
			scale = len(digits) - i - 1
		case c-'0' > 9 || num > math.MaxInt64/10:
			return
		default:
			num = num*10 + uint64(c-'0')
		}
	}
	if num > math.MaxInt64 || scale >= len(powersOfTen) {
		return
	}
	v.num, v.den = int64(num), powersOfTen[scale]
	if len(digits) < len(v.raw) {
		v.num = -v.num
	}
}

// fraction gives any number exactly. The caller must not change it.
func (v *Value) fraction() (*big.Rat, error) {
	switch {
	case v.small():
		return big.NewRat(v.num, v.den), nil
	case v.rare != nil && v.rare.fraction != nil:
		return v.rare.fraction, nil
	}
	digits := v.digits()
	if !computable(digits) {
		return nil, errOverflow()
	}
	r, _ := new(big.Rat).SetString(digits)
	v.spend(bigSteps + bitsOf(r)/4)
	return r, nil
}

// computable says whether a number is within maxDigits. One such as 1e999999999 would take all memory.
func computable(digits string) bool {
	if i := strings.IndexAny(digits, "eE"); i >= 0 {
		if exponent, err := strconv.Atoi(digits[i+1:]); err != nil || exponent > maxDigits || exponent < -maxDigits {
			return false
		}
	}
	return len(digits) <= maxDigits
}

func (a *Arena) fractions(x, y *Value) (p, q *big.Rat, err error) {
	if p, err = x.fraction(); err != nil {
		return nil, nil, err
	}
	if q, err = y.fraction(); err != nil {
		return nil, nil, err
	}
	a.Spend(bigSteps + (bitsOf(p)+bitsOf(q))/4)
	return p, q, nil
}

func bitsOf(r *big.Rat) int { return max(r.Num().BitLen(), r.Denom().BitLen()) }

func (a *Arena) fromFraction(r *big.Rat, f flags) (*Value, error) {
	if bitsOf(r) < 64 {
		return a.smallNumber(r.Num().Int64(), r.Denom().Int64(), f), nil
	}
	magnitude := r.Num().BitLen() - r.Denom().BitLen()
	if bitsOf(r) > maxBits || magnitude >= maxMagnitude || magnitude <= -maxMagnitude {
		return nil, errOverflow()
	}
	v := a.smallNumber(0, 0, f)
	v.rare = &rare{fraction: r}
	return v, nil
}

// Int gives a whole number that fits 64 bits.
func (v *Value) Int() (int64, bool) {
	if v.small() {
		if v.den == 1 {
			return v.num, true
		}
		return v.num / v.den, v.num%v.den == 0
	}
	r, err := v.fraction()
	if err != nil || !r.IsInt() || !r.Num().IsInt64() {
		return 0, false
	}
	return r.Num().Int64(), true
}

// Float gives the nearest float, or an infinity.
func (v *Value) Float() float64 {
	f, _ := strconv.ParseFloat(v.digits(), 64)
	return f
}

// Sign gives -1, 0 or 1.
func (v *Value) Sign() int {
	if v.small() {
		return int(min(max(v.num, -1), 1))
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(v.digits()), "e")
	switch {
	case strings.Trim(mantissa, "-0.") == "":
		return 0
	case mantissa[0] == '-':
		return -1
	}
	return 1
}
