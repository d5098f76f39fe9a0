package cli

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// memoryCap gives the memory past which Linux kills the process, or 0 if there is no such cap. Root is the file system.
func memoryCap(root fs.FS) (bytes int64) {
	const cgroups = "sys/fs/cgroup"
	files := []string{cgroups + "/memory/memory.limit_in_bytes", cgroups + "/memory.max"} // a container's, in version 1 and 2
	own, _ := fs.ReadFile(root, "proc/self/cgroup")                                       // Other systems have none of these files.
	for line := range strings.Lines(string(own)) {
		group, isVersion2 := strings.CutPrefix(strings.TrimSpace(line), "0::/")
		for ; isVersion2 && group != "" && group != "."; group = path.Dir(group) {
			files = append(files, path.Join(cgroups, group, "memory.max"))
		}
	}
	for _, file := range files {
		const none = 1 << 60 // Version 1 spells no cap as a huge number, and version 2 as "max".
		text, _ := fs.ReadFile(root, file)
		if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && n < none && (bytes == 0 || n < bytes) {
			bytes = n
		}
	}
	return bytes
}
