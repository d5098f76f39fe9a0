//go:build !purego

package jsonscan

// fillBlocks sets the bits for src, whose length is a multiple of 16. It needs only SSE2, which every amd64 CPU has.
//
//go:noescape
func fillBlocks(bitmap []byte, src string)
