package value

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"
	"github.com/stretchr/testify/require"
)

// randomNumber favours the edges between the small form and the big ones.
func randomNumber(r *rand.Rand) string {
	digits := fmt.Sprint([]uint64{r.Uint64N(4), r.Uint64N(1000), r.Uint64() >> r.IntN(64), math.MaxInt64 - 1 + r.Uint64N(4), 1<<53 + r.Uint64N(3), 1 << r.IntN(64)}[r.IntN(6)])
	switch r.IntN(8) {
	case 0, 1, 2:
		scale := 1 + r.IntN(4) + r.IntN(2)*r.IntN(18)
		digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	case 3:
		digits += fmt.Sprint("e", r.IntN(40)-20)
	}
	return strings.Repeat("-", r.IntN(2)) + digits
}

func exactly(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func number(t *testing.T, a *Arena, text string) *Value {
	v, err := a.Parse(text)
	require.Nil(t, err, text)
	return v
}

func calculated(op Operation, p, q *big.Rat) *big.Rat {
	if op == '%' {
		whole := new(big.Int).Quo(new(big.Int).Mul(p.Num(), q.Denom()), new(big.Int).Mul(p.Denom(), q.Num()))
		return calculated('-', p, calculated('*', q, new(big.Rat).SetInt(whole)))
	}
	return map[Operation]func(_, _, _ *big.Rat) *big.Rat{'+': (*big.Rat).Add, '-': (*big.Rat).Sub, '*': (*big.Rat).Mul, '/': (*big.Rat).Quo}[op](new(big.Rat), p, q)
}

func TestArithmeticAgreesWithBigFractions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var a Arena
	for range 4000 {
		a.Reset(MaxSteps)
		story := randomNumber(r)
		got, want := number(t, &a, story), exactly(story)
		for range 3 {
			op, text := Operation("+-*/%"[r.IntN(5)]), randomNumber(r)
			story += fmt.Sprintf(" then %c %s", op, text)
			order, err := a.Compare(got, number(t, &a, text))
			require.NoError(t, err, story)
			require.Equal(t, want.Cmp(exactly(text)), order, story)

			got, err = a.Calculate(op, got, number(t, &a, text))
			if (op == '/' || op == '%') && exactly(text).Sign() == 0 {
				require.EqualError(t, err, "division by zero", story)
				break
			}
			require.NoError(t, err, story)
			want = calculated(op, want, exactly(text))
			checkNumber(t, &a, got, want, r.IntN(22), story)
		}
	}
}

func checkNumber(t *testing.T, a *Arena, got *Value, want *big.Rat, scale int, story string) {
	if places, exact := want.FloatPrec(); exact {
		require.Equal(t, want.FloatString(places), got.Text(), story)
	} else {
		off, _ := calculated('/', calculated('-', exactly(got.Text()), want), want).Float64()
		require.Less(t, math.Abs(off), 3e-16, story)
	}
	require.Equal(t, want.Sign(), got.Sign(), story)

	floor, err := a.Round(got, Floor)
	require.NoError(t, err, story)
	require.Equal(t, new(big.Int).Div(want.Num(), want.Denom()).String(), floor.Text(), story)
	checkRescale(t, a, got, want, scale, story)
}

func checkRescale(t *testing.T, a *Arena, got *Value, want *big.Rat, scale int, story string) {
	rounded, err := a.Rescale(got, scale)
	require.NoError(t, err, story)
	digits := want.FloatString(scale) // it too rounds half away from zero
	if exactly(digits).Sign() == 0 {
		digits = strings.TrimPrefix(digits, "-")
	}
	require.Equal(t, digits, rounded.Text(), "%s to %d places", story, scale)
}

func TestDecimalsAgreeWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	exact, division := apd.BaseContext.WithPrecision(500), apd.BaseContext.WithPrecision(34)
	var a Arena
	for range 10_000 {
		a.Reset(MaxSteps)
		op, xText, yText := Operation("+-*/%"[r.IntN(5)]), randomNumber(r), randomNumber(r)
		story := fmt.Sprintf("decimal(%s) %c %s", xText, op, yText)
		if exactly(yText).Sign() == 0 {
			continue
		}
		x, err := a.Decimal(number(t, &a, xText))
		require.NoError(t, err, story)
		got, err := a.Calculate(op, x, number(t, &a, yText))
		require.NoError(t, err, story)

		p, _, _ := apd.NewFromString(xText)
		q, _, _ := apd.NewFromString(yText)
		want := new(apd.Decimal)
		_, err = map[Operation]func(_, _, _ *apd.Decimal) (apd.Condition, error){
			'+': exact.Add, '-': exact.Sub, '*': exact.Mul, '%': exact.Rem, '/': division.Quo}[op](want, p, q)
		require.NoError(t, err, story)
		require.Zero(t, exactly(want.String()).Cmp(exactly(got.Text())), "%s: %s is not %s", story, got.Text(), want)
		order, err := a.Compare(got, x)
		require.NoError(t, err, story)
		require.Equal(t, want.Cmp(p), order, story)
		checkRescale(t, &a, got, exactly(got.Text()), r.IntN(22), story)
		if op != '/' && p.Exponent <= 0 && q.Exponent <= 0 && !want.IsZero() {
			require.Equal(t, want.Text('f'), got.Text(), story)
		}
	}
}
