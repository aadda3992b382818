package corebridge

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"math"
	"net"
	"time"
)

// wireVersion changes with every change to a frame.
const wireVersion = 3

const (
	// callTimeout bounds a handshake or a call, on both sides.
	callTimeout = 30 * time.Second
	// maxHelloBytes is the largest frame before a handshake has succeeded.
	maxHelloBytes = 1 << 10
)

// Channel is what a Server and its Client must agree on.
type Channel struct {
	// Path is the Unix socket, in a directory that only its owner may enter.
	Path string
	// Credential admits a process to the channel. It stands in for no user's token.
	Credential [32]byte
	// Generation counts the gateways that the core has started.
	Generation uint64
	// Replay says that the core stores conversations, or that the gateway needs it to.
	Replay bool
	// MaxBodyBytes is the largest request or reply that may be checked.
	MaxBodyBytes int
}

// remoteTerms limit no body, since the core's own settings are what limits a remote gateway.
var remoteTerms = Channel{MaxBodyBytes: math.MaxInt32}

func (c Channel) address() *net.UnixAddr { return &net.UnixAddr{Net: "unix", Name: c.Path} }

// maxFrame leaves room beside a body for its joined texts and its blocks.
func (c Channel) maxFrame() int { return min(4*c.MaxBodyBytes+16<<20, math.MaxInt32) }

// purpose is what a connection carries.
type purpose uint8

const (
	forCalls purpose = iota
	// forRoutes is HTTP to the core's public routes.
	forRoutes
	// forSession is a remote gateway's first connection, without which it has no other.
	forSession
)

// hello opens every connection. Its first field, and the first two of its answer, are
// the same in every version.
type hello struct {
	version uint32
	channel Channel
	purpose purpose
}

type welcome struct {
	refusal error
	version uint32
	// credential is that of a new session.
	credential [32]byte
}

func (l *link) hello(h *hello) {
	number(l, &h.version)
	l.Fixed(h.channel.Credential[:])
	number(l, &h.channel.Generation)
	l.Flag(&h.channel.Replay)
	number(l, &h.channel.MaxBodyBytes)
	number(l, &h.purpose)
}

func (l *link) welcome(w *welcome) {
	l.outcome(&w.refusal)
	number(l, &w.version)
	l.Fixed(w.credential[:])
}

// introduce is the gateway's half of a handshake.
func (l *link) introduce(ctx context.Context, h hello) (credential [32]byte, _ error) {
	l.begin()
	l.hello(&h)
	if err := l.roundTrip(ctx); err != nil {
		return credential, err
	}
	var w welcome
	if l.welcome(&w); w.version != h.version {
		return credential, fmt.Errorf("%w: %w", ErrVersion, cmp.Or(w.refusal, errMalformed))
	}
	l.deadline = time.Time{}
	return w.credential, cmp.Or(w.refusal, l.end(), l.conn.SetDeadline(l.deadline))
}

// greet is the core's half. Only a hello of its own version is given to admit.
func (l *link) greet(admit func(hello, *welcome) error) (h hello, err error) {
	if err := errors.Join(l.conn.SetDeadline(time.Now().Add(callTimeout)), l.receive()); err != nil {
		return h, err
	}
	w := welcome{version: wireVersion}
	if l.hello(&h); h.version != wireVersion {
		w.refusal = fmt.Errorf("the gateway speaks version %d and the core version %d; run the same release of pcgateway as both", h.version, wireVersion)
	} else if w.refusal = l.end(); w.refusal == nil {
		w.refusal = admit(h, &w)
	}
	l.begin()
	l.welcome(&w)
	return h, errors.Join(w.refusal, l.send(), l.conn.SetDeadline(time.Time{}))
}

// admit returns why the core, whose terms are c, turns a gateway away.
func (c Channel) admit(h hello, _ *welcome) error {
	const restart = "restart pcgateway, so that both processes have the same binary and configuration"
	switch theirs := h.channel; {
	case subtle.ConstantTimeCompare(theirs.Credential[:], c.Credential[:]) != 1:
		return errors.New("wrong channel credential")
	case theirs.Generation != c.Generation:
		return fmt.Errorf("generation %d is not the current one", theirs.Generation)
	case theirs.Replay && !c.Replay:
		return errors.New("the gateway needs replay, which is off in the core; " + restart)
	case theirs.MaxBodyBytes > c.MaxBodyBytes:
		return fmt.Errorf("the gateway takes bodies of %d bytes and the core of %d; %s", theirs.MaxBodyBytes, c.MaxBodyBytes, restart)
	}
	return nil
}
