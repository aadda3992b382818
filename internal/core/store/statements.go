package store

import (
	"context"
	"database/sql/driver"
	"errors"

	"modernc.org/sqlite"
)

// maxStatements bounds a connection's cache against queries built at run time.
const maxStatements = 256

// cachingConnector opens SQLite connections that keep their prepared
// statements: parsing a point query costs several times as much as running it.
type cachingConnector string

func (cachingConnector) Driver() driver.Driver { return &sqlite.Driver{} }

func (name cachingConnector) Connect(context.Context) (driver.Conn, error) {
	conn, err := name.Driver().Open(string(name))
	if err != nil {
		return nil, err
	}
	return &cachingConn{Conn: conn, idle: map[string]statement{}}, nil
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// cachingConn does not pass contexts on. The driver would watch each from a new
// goroutine, and its interrupt would roll back a transaction that others share.
type cachingConn struct {
	driver.Conn
	idle map[string]statement
}

func (c *cachingConn) take(query string) (statement, error) {
	if s := c.idle[query]; s != nil {
		c.idle[query] = nil
		return s, nil
	}
	s, err := c.Prepare(query)
	if err != nil {
		return nil, err
	}
	return s.(statement), nil
}

func (c *cachingConn) put(query string, s statement) {
	if other, known := c.idle[query]; other == nil && (known || len(c.idle) < maxStatements) {
		c.idle[query] = s
		return
	}
	_ = s.Close()
}

func (c *cachingConn) ExecContext(_ context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.take(query)
	if err != nil {
		return nil, err
	}
	defer c.put(query, s)
	return s.ExecContext(context.Background(), args)
}

func (c *cachingConn) QueryContext(_ context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.take(query)
	if err != nil {
		return nil, err
	}
	rows, err := s.QueryContext(context.Background(), args)
	if err != nil {
		c.put(query, s)
		return nil, err
	}
	return &cachedRows{rows, c, query, s}, nil
}

func (c *cachingConn) Close() error {
	var err error
	for _, s := range c.idle {
		if s != nil {
			err = errors.Join(err, s.Close())
		}
	}
	return errors.Join(err, c.Conn.Close())
}

// cachedRows holds its statement until it is closed.
type cachedRows struct {
	driver.Rows
	conn      *cachingConn
	query     string
	statement statement
}

func (r *cachedRows) Close() error {
	defer r.conn.put(r.query, r.statement)
	return r.Rows.Close()
}
