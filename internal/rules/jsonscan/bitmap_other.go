//go:build !amd64 || purego

package jsonscan

func fillBlocks(bitmap []byte, src string) { fillWords(bitmap, src) }
