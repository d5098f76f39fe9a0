package cli

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestTheMemoryCapIsTheLowestOfTheControlGroups(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"not Linux":         {nil, 0},
		"a container":       {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "536870912\n"}, 512 << 20},
		"no cap":            {map[string]string{"sys/fs/cgroup/memory.max": "max\n"}, 0},
		"version 1":         {map[string]string{"sys/fs/cgroup/memory/memory.limit_in_bytes": "1024\n"}, 1024},
		"version 1, no cap": {map[string]string{"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n"}, 0},
		"a service": {map[string]string{
			"proc/self/cgroup": "0::/etl.slice/etl.service\n", "sys/fs/cgroup/etl.slice/etl.service/memory.max": "2048\n", "sys/fs/cgroup/etl.slice/memory.max": "1024\n",
		}, 1024},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, c.want, memoryCap(root), name)
	}
}
