//go:build (amd64 || arm64) && !purego

package store

import (
	"sync"
	"unsafe"

	"modernc.org/libc"
	sqlitelib "modernc.org/sqlite/lib"
)

// paceWrites replaces SQLite's pwrite through the VFS's xSetSystemCall, for which the driver
// has no call. To the library, a C pointer to a function is the Go value of one.
var paceWrites = sync.OnceFunc(func() {
	const name = "pwrite\x00"
	tls := libc.NewTLS()
	defer tls.Close()
	cName := tls.Alloc(len(name))
	defer tls.Free(len(name))
	copy(libc.GoBytes(cName, len(name)), name)

	address, write := sqlitelib.Xsqlite3_vfs_find(tls, 0), pacedWrite
	vfs := *(**sqlitelib.Tsqlite3_vfs)(unsafe.Pointer(&address))
	setSystemCall := *(*func(tls *libc.TLS, vfs, name, call uintptr) int32)(unsafe.Pointer(&vfs.FxSetSystemCall))
	setSystemCall(tls, address, cName, *(*uintptr)(unsafe.Pointer(&write)))
})

// SQLite calls it unchecked, as it would the one that it replaces.
var _ = [...]func(*libc.TLS, int32, uintptr, uint64, int64) int64{pacedWrite, libc.Xpwrite}

func pacedWrite(tls *libc.TLS, file int32, bytes uintptr, size uint64, offset int64) int64 {
	if l := pacing.Load(); l.endsStep(int64(size)) {
		// The kernel tells of a failed flush only once, so SQLite has to hear of this one.
		if libc.Xfdatasync(tls, file) != 0 {
			return -1
		}
		l.rest()
	}
	return libc.Xpwrite(tls, file, bytes, size, offset)
}
