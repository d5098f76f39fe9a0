//go:build !amd64 || purego

package jsonscan

func markBlocks(marks []byte, src string) { markWords(marks, src) }
