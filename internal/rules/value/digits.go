package value

import (
	"math"
	"strconv"
)

// digits gives a number as it is written.
func (v *Value) digits() string {
	if v.raw != "" {
		v.spend(len(v.raw) / 16)
		return v.raw
	}
	if v.text == "" {
		var buffer [48]byte
		v.text = v.arena.copyText(v.appendDigits(buffer[:0]))
	}
	return v.text
}

// spend counts work on a value, unless it is frozen.
func (v *Value) spend(steps int) {
	if v.arena != nil {
		v.arena.Spend(steps)
	}
}

// appendDigits writes a computed number, never with an exponent. A decimal keeps its trailing zeros; others have none.
// A fraction whose digits never end, such as 1/3, stays exact until it is rounded here.
func (v *Value) appendDigits(dst []byte) []byte {
	switch {
	case v.text != "":
		return append(dst, v.text...)
	case v.den == 1:
		return strconv.AppendInt(dst, v.num, 10)
	case v.den != 0:
		if num, scale, ok := v.scaled(); ok {
			return appendScaled(dst, num, scale)
		}
		const exactInFloat = 1 << 49
		if den := v.den / gcd(v.num, v.den); abs(v.num) < exactInFloat && v.den < exactInFloat && !terminates(den) {
			return strconv.AppendFloat(dst, float64(v.num)/float64(v.den), 'f', -1, 64)
		}
	case v.flags&decimal != 0:
		return append(dst, v.rare.decimal.Text('f')...)
	}
	r, _ := v.fraction()
	v.spend(bigSteps + bitsOf(r)/4)
	if places, exact := r.FloatPrec(); exact {
		return append(dst, r.FloatString(places)...)
	}
	if f, _ := r.Float64(); math.Abs(f) < 1e15 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	return append(dst, r.FloatString(3)...) // a float would get the whole part wrong
}

// scaled gives a small number as num/10^scale, if possible. It drops trailing zeros, except from a decimal or a parsed number.
func (v *Value) scaled() (num int64, scale int, ok bool) {
	num, scale = v.num, scaleOf(v.den)
	if scale < 0 {
		common := gcd(num, v.den)
		den := v.den / common
		if powersOfTen[18]%den != 0 {
			return 0, 0, false
		}
		for scale = 0; powersOfTen[scale]%den != 0; {
			scale++
		}
		num, ok = mul(num/common, powersOfTen[scale]/den)
		return num, scale, ok
	}
	if v.raw == "" && v.flags&decimal == 0 {
		for scale > 0 && num%10 == 0 {
			num, scale = num/10, scale-1
		}
	}
	return num, scale, true
}

func appendScaled(dst []byte, num int64, scale int) []byte {
	if scale == 0 {
		return strconv.AppendInt(dst, num, 10)
	}
	if num < 0 {
		dst, num = append(dst, '-'), -num
	}
	dst = strconv.AppendInt(dst, num/powersOfTen[scale], 10)
	point := len(dst)
	dst = strconv.AppendInt(dst, powersOfTen[scale]+num%powersOfTen[scale], 10) // the leading 1 keeps the zeros after it
	dst[point] = '.'
	return dst
}

// terminates says whether a reduced fraction with this denominator has a finite number of decimal digits.
func terminates(den int64) bool {
	for den%5 == 0 {
		den /= 5
	}
	return den&(den-1) == 0
}

func gcd(a, b int64) int64 {
	for a = abs(a); a != 0; {
		a, b = b%a, a
	}
	return b
}

// Plain gives a number without its spelling or scale: 7.00 and 7e0 become 7.
func (a *Arena) Plain(v *Value) (*Value, error) {
	if v.small() {
		return a.smallNumber(v.num, v.den, v.flags&inexact), nil
	}
	r, _, err := a.fractions(v, v)
	if err != nil {
		return nil, err
	}
	return a.fromFraction(r, v.flags&inexact)
}
