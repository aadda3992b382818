//go:build !linux

package yield

func yieldProcessor() {}
