//go:build (amd64 || arm64) && !purego

package store

import (
	"bytes"
	"os"
	"testing"

	"modernc.org/libc"
)

// Without calls SQLite writes as it does on other systems.
func TestALargeWriteGoesInStepsBesideCallsAndComesToTheSame(t *testing.T) {
	const rows, rowBytes = 200, 10_000
	var files [2][]byte
	for i, beside := range []bool{false, true} {
		l := openLogged(t)
		l.check(l.Write(t.Context(), func(tx *Tx) error {
			if _, err := tx.Exec(t.Context(), `CREATE TABLE bulk (content BLOB)`); err != nil {
				return err
			}
			for n := range rows {
				if _, err := tx.Exec(t.Context(), `INSERT INTO bulk VALUES (?)`, bytes.Repeat([]byte{byte(n)}, rowBytes)); err != nil {
					return err
				}
			}
			if beside {
				l.check(l.append("a call"))
				l.Log().called.Add(int64(60 * busyFor)) // however slow this machine is
			}
			return nil
		}))
		if last := l.Log().unflushed.Load(); last == 0 || beside != (last <= stepBytes) {
			t.Errorf("beside calls: %v, but the last step has %d bytes", beside, last)
		}
		l.check(l.QueryRowContext(t.Context(), `SELECT group_concat(hex(content)) FROM bulk`).Scan(&files[i]))
	}
	if len(files[0]) < 2*rows*rowBytes || !bytes.Equal(files[0], files[1]) {
		t.Errorf("the table has %d bytes after one write, and %d other ones after steps", len(files[0]), len(files[1]))
	}
}

func TestAStepThatCannotBeFlushedFailsTheWrite(t *testing.T) {
	l := openLogged(t)
	l.check(l.append("a call"))
	l.Log().called.Add(int64(60 * busyFor))
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0) // which takes any write, and no flush
	l.check(err)
	defer null.Close()
	tls := libc.NewTLS()
	defer tls.Close()
	step := tls.Alloc(stepBytes)
	defer tls.Free(stepBytes)
	l.check(l.Log().paced(t.Context(), func() error {
		write := func() int64 { return pacedWrite(tls, int32(null.Fd()), step, stepBytes, 0) }
		if first, second := write(), write(); first != stepBytes || second != -1 {
			t.Errorf("the writes returned %d and %d", first, second)
		}
		return nil
	}))
}
