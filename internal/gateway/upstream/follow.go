package upstream

import (
	"errors"
	"os"
	"time"

	"github.com/pcgateway/pcgateway/internal/base/socket"
)

// Go lets a reader wait only after a read that found nothing, so each event of a stream
// costs two. But a read that did not fill its buffer has emptied the socket. So a stream
// is passed on from within one wait, in which nothing that comes meanwhile is missed.
// Only a close that came with the last bytes is noticed late, at the next tick.

// errNotYet is the answer of a read that must not wait. TLS takes it as temporary.
var errNotYet error = notYet{}

type notYet struct{}

func (notYet) Error() string   { return "nothing to read yet" }
func (notYet) Timeout() bool   { return true }
func (notYet) Temporary() bool { return true }

func isNotYet(err error) bool { return err == errNotYet } //nolint:errorlint // No layer wraps it.

// follower is the state of one wake-up, which has one read.
type follower struct {
	fd                        uintptr
	following, hasRead, isDry bool
	passErr                   error
}

// follow is pass for a body that tells its own end.
func (c *call) follow() error {
	for c.passErr = errNotYet; isNotYet(c.passErr); {
		err := c.conn.Raw.Read(c.onReadable)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = c.conn.tick()
		}
		if err != nil {
			return cut(err)
		}
	}
	return c.passErr
}

// passSome reports false to wait for more.
func (c *call) passSome(fd uintptr) (done bool) {
	c.follower = follower{fd: fd, following: true}
	c.passErr = c.pass()
	c.following = false
	// A tick that is nearly due is taken now, which spares the stream a wake-up for it.
	if isNotYet(c.passErr) && time.Until(c.conn.nextTick) < tickInterval/2 {
		if err := c.conn.tick(); err != nil {
			c.passErr = cut(err)
		}
	}
	return !isNotYet(c.passErr) || !c.isDry
}

func (c *call) readOnce(p []byte) (int, error) {
	if c.hasRead {
		return 0, errNotYet
	}
	n, ready, err := socket.ReadNow(c.fd, p)
	if c.hasRead, c.isDry = true, n < len(p); !ready {
		return 0, errNotYet
	}
	return n, err
}
