package storetest

import (
	"bytes"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/pcgateway/pcgateway/internal/core/store"
)

// Link relays connections to a test's database server, and cuts one on demand.
type Link struct{ request, answer atomic.Pointer[string] }

// LoseRequest cuts off the next statement that begins with text, before the server gets it.
func (l *Link) LoseRequest(text string) { l.request.Store(&text) }

// LoseAnswer cuts off the next statement that begins with text, once the server has run it.
func (l *Link) LoseAnswer(text string) { l.answer.Store(&text) }

// Linked returns options that reach the same database through a Link.
func Linked(t testing.TB, options store.Options) (store.Options, *Link) {
	t.Helper()
	config, err := store.ParseURL(options.URL)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	link := new(Link)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go link.relay(client, config.Addr)
		}
	}()
	u, err := url.Parse(options.URL)
	check(t, err)
	u.Host = listener.Addr().String()
	options.URL = u.String()
	return options, link
}

func (l *Link) relay(client net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	var doomed atomic.Bool
	go pipe(client, server, func([]byte) bool { return doomed.Load() })
	pipe(server, client, func(data []byte) bool {
		doomed.Store(fires(&l.answer, data))
		return fires(&l.request, data)
	})
}

func fires(trigger *atomic.Pointer[string], data []byte) bool {
	const queryCommand = "\x03"
	text := trigger.Load()
	return text != nil && bytes.Contains(data, []byte(queryCommand+*text)) && trigger.CompareAndSwap(text, nil)
}

func pipe(to, from net.Conn, cut func([]byte) bool) {
	defer to.Close()
	defer from.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || cut(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
