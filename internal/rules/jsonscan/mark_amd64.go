//go:build !purego

package jsonscan

// markBlocks marks src, whose length is a multiple of 16. It needs only SSE2, which every amd64 CPU has.
//
//go:noescape
func markBlocks(marks []byte, src string)
