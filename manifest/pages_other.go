//go:build !linux

package manifest

func preferHugePages([]byte) {}
