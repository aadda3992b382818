// Package storetest gives each test a fresh database: a SQLite file or, if
// PCGATEWAY_TEST_DATABASE_URL names a MySQL-protocol server, a database there.
package storetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/pcgateway/pcgateway/internal/core/store"
)

// Variable names the server. Its user must be allowed to create databases.
const Variable = "PCGATEWAY_TEST_DATABASE_URL"

// Open returns a fresh database with all tables, and closes it after the test.
func Open(t testing.TB) *store.DB {
	t.Helper()
	return OpenWith(t, Options(t))
}

// OpenWith opens the database that options name, and closes it after the test.
func OpenWith(t testing.TB, options store.Options) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Options name an empty database. Kind and URL also suit a configuration file.
func Options(t testing.TB) store.Options {
	t.Helper()
	if server := os.Getenv(Variable); server != "" {
		return On(t, server)
	}
	return SQLite(t)
}

// SQLite names a SQLite file that does not exist yet.
func SQLite(t testing.TB) store.Options {
	return store.Options{Kind: "sqlite", URL: filepath.Join(t.TempDir(), store.FileName), Replay: true}
}

// On creates an empty database on a server, and drops it after the test.
func On(t testing.TB, server string) store.Options {
	t.Helper()
	name := "pcgateway_test_" + strings.ToLower(rand.Text())
	u, err := url.Parse(server)
	check(t, err)
	u.Path = "/" + name
	config, err := store.ParseURL(u.String())
	check(t, err)
	config.DBName = ""
	connector, err := mysql.NewConnector(config)
	check(t, err)
	admin := sql.OpenDB(connector)
	admin.SetMaxIdleConns(0)
	_, err = admin.ExecContext(t.Context(), "CREATE DATABASE "+name)
	check(t, err)
	t.Cleanup(func() {
		_, err := admin.ExecContext(context.Background(), "DROP DATABASE "+name)
		_ = admin.Close()
		check(t, err)
	})
	return store.Options{Kind: "mysql", URL: u.String(), Replay: true}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("the test database: %v", err)
	}
}
