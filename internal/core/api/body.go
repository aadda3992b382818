package api

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pcgateway/pcgateway/internal/base/yield"
	"github.com/pcgateway/pcgateway/internal/core/fault"
)

const (
	maxBodyBytes = 8 << 20
	// A body over smallBodyBytes needs room among the others, which share
	// largeBodiesBytes. One that is larger still is handled alone.
	smallBodyBytes   = 1 << 20
	largeBodiesBytes = 64 << 20
	// Validating a body of slowBodyBytes takes about a yield.Slice.
	slowBodyBytes = 8 << 10
	roomWait      = 10 * time.Second
)

var errNoRoom = fault.New(http.StatusServiceUnavailable, "runtime_not_ready",
	"the server is busy with other requests of over 1 MiB; try again later")

// bodies bounds the large request bodies that are in memory together, since
// handling one takes several times its size.
type bodies struct {
	room *semaphore.Weighted
	wait time.Duration
}

func newBodies() bodies { return bodies{semaphore.NewWeighted(largeBodiesBytes), roomWait} }

// heldBody is a body and the room that it takes until it is released.
type heldBody struct {
	bytes.Buffer
	room int64
}

func (b bodies) read(body *heldBody, r *http.Request, limit int64) error {
	tooLarge := func() error {
		return fault.New(http.StatusRequestEntityTooLarge, "request_too_large", fmt.Sprintf("the body is over %d bytes", limit))
	}
	if r.ContentLength > limit {
		return tooLarge()
	}
	_, err := body.ReadFrom(io.LimitReader(r.Body, smallBodyBytes+1))
	if err == nil && body.Len() > smallBodyBytes {
		size := r.ContentLength
		if size < 0 {
			size = limit
		}
		if err := b.reserve(r.Context(), body, min(size, largeBodiesBytes)); err != nil {
			return err
		}
		body.Grow(max(int(r.ContentLength)-body.Len(), 0) + bytes.MinRead)
		_, err = body.ReadFrom(io.LimitReader(r.Body, limit+1-int64(body.Len())))
	}
	switch {
	case err != nil:
		return errNotJSON
	case int64(body.Len()) > limit:
		return tooLarge()
	case body.Len() > slowBodyBytes:
		yield.IfDue()
	}
	return nil
}

func (b bodies) reserve(ctx context.Context, body *heldBody, size int64) error {
	ctx, cancel := context.WithTimeout(ctx, b.wait)
	defer cancel()
	if b.room.Acquire(ctx, size) != nil {
		return errNoRoom
	}
	body.room = size
	return nil
}

func (b bodies) release(body *heldBody) { b.room.Release(body.room) }
