//go:build real

package redispoll_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/poll/polltest"
	"github.com/sluice/sluice/tests/process"
	"github.com/sluice/sluice/tests/servers"
)

func TestAPatternIsReadOnlyFromAServerThatIsKnownToHoldEveryKey(t *testing.T) {
	t.Parallel()
	bus, err := process.ReservePort()
	require.NoError(t, err)
	t.Cleanup(bus.Release)
	for name, c := range map[string]struct {
		flags []string
		want  string
	}{
		"a cluster":             {[]string{"--cluster-enabled", "yes", "--cluster-port", bus.String()}, "one node of a Redis Cluster"},
		"a server that is mute": {[]string{"--rename-command", "HELLO", ""}, "cannot tell whether the server is one node"},
		"a lone server":         {nil, "Redis has nothing under"},
	} {
		t.Run(name, func(t *testing.T) {
			server, url, err := servers.Redis.With(c.flags...).Start()
			require.NoError(t, err)
			t.Cleanup(server.Close)
			admin := redis.NewClient(&redis.Options{Addr: strings.TrimPrefix(url, "redis://")})
			defer admin.Close()
			require.NoError(t, admin.ACLSetUser(t.Context(), "etl", "on", ">secret", "~*", "+@read").Err())

			s := polltest.Run(t, fmt.Sprintf("input: {redis_poll: {url: %q, pattern: 'rule:*'}}", strings.Replace(url, "//", "//etl:secret@", 1)))
			s.AwaitLog(c.want)
			assert.Empty(t, s.Rows())
		})
	}
}
