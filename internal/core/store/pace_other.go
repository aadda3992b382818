//go:build !linux || !(amd64 || arm64) || purego

package store

// paceWrites leaves SQLite to flush all of a transaction at once.
func paceWrites() {}
