package store

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// FileName is the name of the SQLite database in the data directory.
const FileName = "pcgateway.db"

// ErrNoDatabase says that a SQLite file which must exist does not.
var ErrNoDatabase = errors.New("there is no database")

var (
	identityType = regexp.MustCompile(`\bVARBINARY\(\d+\)`)
	bytesType    = regexp.MustCompile(`\bBINARY\(\d+\)`)
)

var sqliteDialect = dialect{
	beginRead:  []string{"BEGIN"},
	beginWrite: "BEGIN IMMEDIATE",
	hasTable:   `SELECT COUNT(*) FROM sqlite_schema WHERE type = 'table' AND name = ?`,
	ddl: func(statement string) string {
		return bytesType.ReplaceAllString(identityType.ReplaceAllString(statement, "TEXT"), "BLOB")
	},
}

func openSQLite(options Options) (*DB, error) {
	path, err := sqlitePath(options)
	if err != nil {
		return nil, err
	}
	const pragmas = "?_foreign_keys=1&_synchronous=FULL&_pragma=temp_store(MEMORY)"
	if path == "" {
		if options.Replay {
			return nil, errors.New("an in-memory database cannot keep replay across a restart: " +
				"name a file in database.url, or set gateway.replay.enabled to false")
		}
		// Each connection would have a database of its own, so there is one.
		pool := sqlitePool(":memory:"+pragmas, 1)
		return &DB{dialect: sqliteDialect, readers: pool, writers: pool, local: &local{}}, nil
	}
	if _, err := os.Stat(path); options.Existing && errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w at %s: pass the --config or --data-dir that the server uses", ErrNoDatabase, path)
	}
	if path, err = createPrivate(path); err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	// As durable as fsync, without a journal write for the file's times. Where
	// there is no such call the error says so, and fsync stays.
	_, _ = sqlite.Fdatasync(true)
	paceWrites()
	name := fileURL(path) + pragmas
	return &DB{
		dialect: sqliteDialect,
		readers: sqlitePool(name+"&_query_only=1&_busy_timeout=10000", max(8, 2*runtime.GOMAXPROCS(0))),
		// The writer has no timeout, since outages does its waiting. Its checkpoints are short, since calls flush to the same disk.
		writers: sqlitePool(name+"&_journal_mode=WAL&_pragma=journal_size_limit(67108864)&_pragma=cache_size(-16384)&_pragma=wal_autocheckpoint(256)", 1),
		local:   &local{path: path, outages: outages{path: path, patience: maintenancePatience}},
	}, nil
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// sqlitePath returns the file that options name, or "" for a database in memory.
func sqlitePath(options Options) (string, error) {
	path := cmp.Or(options.URL, filepath.Join(options.DataDir, FileName))
	for _, scheme := range []string{"sqlite://", "sqlite:", "file://", "file:"} {
		rest, ok := strings.CutPrefix(path, scheme)
		if !ok {
			continue
		}
		file, query, _ := strings.Cut(rest, "?")
		if file == "" || strings.TrimPrefix(file, "/") == ":memory:" || strings.Contains(query, "mode=memory") {
			return "", nil
		}
		if query != "" {
			return "", errors.New("database.url: SQLite takes no parameters: give just the file's path")
		}
		return file, nil
	}
	switch {
	case path == ":memory:":
		return "", nil
	case strings.Contains(path, "://"):
		return "", errors.New("database.url names a server, but database.kind is sqlite: set the kind to mysql, seekdb or oceanbase")
	}
	return path, nil
}

// createPrivate makes the file if it is missing, since SQLite would let everyone
// read it. It returns the real path, so that two names for it share one lock.
func createPrivate(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	// Closing a descriptor of a file in use would drop SQLite's locks on it.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func sqlitePool(name string, size int) *sql.DB {
	pool := sql.OpenDB(cachingConnector(name))
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool
}

// Lock claims a SQLite file for this process until Close. Open does it itself.
func (db *DB) Lock() error {
	if db.local == nil || db.local.path == "" {
		return nil
	}
	lock := flock.New(db.local.path + ".lock")
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return fmt.Errorf("lock the database: %w", err)
	case !locked:
		return fmt.Errorf("another pcgateway is using %s: end it with `pcgateway stop`, use another --data-dir, "+
			"or share a MySQL-protocol database between the two", db.local.path)
	}
	db.local.unlock = lock.Unlock
	return nil
}

// sqliteCode returns the extended result code in err, or 0.
func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()
	}
	return sqlitelib.SQLITE_OK
}
