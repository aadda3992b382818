package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/internal/core/store"
	"github.com/pcgateway/pcgateway/internal/core/store/storetest"
)

func TestParseURL(t *testing.T) {
	for url, want := range map[string]string{
		"mysql://u:p@db/memory":                         "u p db:3306 memory false",
		"MySQL://u:p%2F%23@[::1]:3307/m?tls=true":       "u p/# [::1]:3307 m true",
		"oceanbase://root@tenant%23cluster:p@db:2883/m": "root@tenant#cluster p db:2883 m false",
	} {
		c, err := store.ParseURL(url + "\r\n")
		must(t, err)
		if got := fmt.Sprint(c.User, " ", c.Passwd, " ", c.Addr, " ", c.DBName, " ", c.TLS != nil); got != want {
			t.Errorf("%q: %s, want %s", url, got, want)
		}
	}
	for _, url := range []string{
		"", "mysql://u:hush@db", "postgres://u:hush@db/m", "u:hush@tcp(db)/m", "mysql://u:hush#1@db/m",
		"mysql://u:hush%@db/m", "mysql://u:p@db/m?timeout=hush",
	} {
		if _, err := store.ParseURL(url); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: %v, want an error without the password", url, err)
		}
	}
}

// The server is made to raise OceanBase's error numbers. That tests what is done
// about them, not when OceanBase raises them.
func TestRetryableAndUncertainErrors(t *testing.T) {
	db, ctx := storetest.OpenWith(t, storetest.On(t, storetest.Server(t))), t.Context()
	for number, want := range map[int]struct{ retried, uncertain bool }{
		1213: {true, false}, 6002: {true, false}, 6235: {true, false},
		4012: {true, true}, 8001: {true, true}, 8002: {true, true}, 8003: {true, true}, 8004: {true, true},
		1114: {false, true},
	} {
		raise, runs := fmt.Sprintf("SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = %d", number), 0
		err := db.Write(ctx, func(tx *store.Tx) error {
			err := insert(ctx, tx, number)
			if runs++; runs == 1 {
				_, err = tx.Exec(ctx, raise)
			}
			return err
		})
		if (err == nil) != want.retried || errors.Is(err, store.ErrUncertain) {
			t.Errorf("%d before the commit: %d runs, %v", number, runs, err)
		}
		if _, err := db.ExecState(ctx, raise); err == nil || errors.Is(err, store.ErrUncertain) != want.uncertain {
			t.Errorf("%d at the commit: %v", number, err)
		}
	}
}

func TestWriteWhoseAnswerIsLostDoesNotRunAgain(t *testing.T) {
	options, link := storetest.Linked(t, storetest.On(t, storetest.Server(t)))
	db, ctx, runs := storetest.OpenWith(t, options), t.Context(), 0
	link.LoseAnswer("COMMIT")
	err := db.Write(ctx, func(tx *store.Tx) error {
		runs++
		return insert(ctx, tx, runs)
	})
	if !errors.Is(err, store.ErrUncertain) {
		t.Errorf("error = %v, want ErrUncertain", err)
	}
	wantVersions(t, db, 1)
}
