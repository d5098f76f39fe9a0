package funcs

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/rules/value"
)

func TestASearchThatIsQuadraticIsGivenUp(t *testing.T) {
	var c Context
	c.Reset(value.MaxSteps)
	_, err := (&pattern{Regexp: regexp.MustCompile("a*b|a")}).findAll(&c, strings.Repeat("a", 100_000), time.Millisecond)
	require.EqualError(t, err, "the pattern took more than 1ms on this text")
}

func TestSkippingAheadFindsTheSameMatch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func(most int, parts ...string) (text string) {
		for range r.IntN(most + 1) {
			text += parts[r.IntN(len(parts))]
		}
		return text
	}
	for range 3000 {
		code := random(5, "a", "b", "ab", "海", ".", "[^a]", "(a.)", "(b|海a)", "a*", ".?", "^", "$", `\b`, `\B`, "(?i:k)", "(?m:^)", "|", `\n`, "(?:ab){0}")
		p, err := compilePattern(code)
		require.NoError(t, err, code)
		for range 20 {
			whole := random(20, "a", "b", "海", "🙂", " ", "\n", "K", "\u212a", "xxxx")
			text, match := p.first(whole)
			for i := range match {
				if match[i] >= 0 {
					match[i] += len(whole) - len(text)
				}
			}
			require.Equal(t, p.FindStringSubmatchIndex(whole), match, "%q on %q", code, whole)
		}
	}
}
