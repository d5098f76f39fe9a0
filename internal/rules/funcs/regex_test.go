package funcs

import (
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
