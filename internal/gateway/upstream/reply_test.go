package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/pcgateway/pcgateway/pipeline"
)

const (
	okLine  = "HTTP/1.1 200 OK\r\n"
	chunked = okLine + "Transfer-Encoding: chunked\r\n\r\n"
)

func TestFraming(t *testing.T) {
	long := strings.Repeat("0123456789", 30_000)
	for name, c := range map[string]struct {
		reply, body string
		length      int
		reusable    bool
	}{
		"length":         {okReply, "ok", 2, true},
		"long":           {okLine + "Content-Length: 300000\r\n\r\n" + long, long, len(long), true},
		"chunks":         {chunked + "1;x=y\r\no\r\nA\r\n0123456789\r\n0\r\nX-Sum: 1\r\n\r\n", "o0123456789", -1, true},
		"interim":        {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: <a>\r\n\r\n" + okReply, "ok", 2, true},
		"no content":     {"HTTP/1.1 204 No Content\r\n\r\n", "", 0, true},
		"long headers":   {okLine + "X-Pad: " + long[:readBufferSize-200] + "\r\n" + okReply[len(okLine):], "ok", 2, true},
		"kept a while":   {okLine + "Keep-Alive: timeout=75, max=100\r\n" + okReply[len(okLine):], "ok", 2, true},
		"kept a moment":  {okLine + "Keep-Alive: timeout=1\r\n" + okReply[len(okLine):], "ok", 2, false},
		"told to close":  {okLine + "Connection: close\r\n" + okReply[len(okLine):], "ok", 2, false},
		"HTTP/1.0":       {strings.Replace(okReply, "1.1", "1.0", 1), "ok", 2, false},
		"a second reply": {okReply + okLine + "Content-Length: 5\r\n\r\nstray", "ok", 2, false},
	} {
		t.Run(name, func(t *testing.T) {
			bothSchemes(t, func(t *testing.T, scheme string) {
				p := startProvider(t, scheme, answerAll(c.reply))
				client := p.client(t)
				for range 2 {
					if r := mustSend(t, client, c.body); r.length != c.length {
						t.Errorf("length %d, want %d", r.length, c.length)
					}
				}
				p.expect(t, map[bool]int32{true: 1, false: 2}[c.reusable], 2)
			})
		})
	}
}

func TestReplyInSingleBytes(t *testing.T) {
	bothSchemes(t, func(t *testing.T, scheme string) {
		for _, reply := range []string{okLine + "\r\n你好", chunked + "2\r\n\xe4\xbd\r\n4\r\n\xa0好\r\n0\r\n\r\n"} {
			p := startProvider(t, scheme, func(p *peer) {
				p.request()
				for i := range len(reply) {
					p.say(reply[i : i+1])
				}
			})
			mustSend(t, p.client(t), "你好")
		}
	})
}

func TestReplyHeadersAreTheProvidersOwn(t *testing.T) {
	p := startProvider(t, "http", answerAll(okLine+"retry-after: 3\r\nx-a: 1\r\nx-a: 2\r\nContent-Length: 0\r\n\r\n"))
	r, got := &recorder{}, ""
	r.onHead = func() { got = fmt.Sprintf("%s", r.headers) }
	must(t, p.client(t).Send(t.Context(), newAttempt(nil), r))
	if want := "[{Content-Length 0} {Retry-After 3} {X-A 1} {X-A 2}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBrokenRepliesFailWithoutQuoting(t *testing.T) {
	replies := []string{
		"hush\r\n\r\n",
		"HTTP/1.1 hush\r\n\r\n",
		"HTTP/1.1 101 hush\r\nUpgrade: hush\r\n\r\n",
		okLine + "Content-Length: hush\r\n\r\n",
		okLine + "Content-Length: 2\r\nContent-Length: 4\r\n\r\nhush",
		okLine + "Transfer-Encoding: hush\r\n\r\n",
		okLine + "Content-Encoding: hush\r\n\r\n",
		okLine + "Content-Encoding: gzip\r\n\r\nhush hush hush",
		okLine + "Content-Encoding: zstd\r\n\r\nhush hush hush",
		okLine + strings.Repeat("X-Pad: hush\r\n", 6000) + "\r\n",
		chunked + "hush\r\n",
		chunked + "-1\r\n",
		chunked + "ffffffffffffffff\r\n",
		chunked + "1\r\nhush\r\n0\r\n\r\n",
	}
	for _, whole := range []string{okReply, chunked + "4\r\nhush\r\n0\r\n\r\n"} {
		for cut := range len(whole) {
			replies = append(replies, whole[:cut])
		}
	}
	for _, reply := range replies {
		p := startProvider(t, "http", answerOnce(reply))
		_, err := send(t, newClient(t, Options{BaseURL: p.options.BaseURL + "?key=hush", Credential: "hush"}))
		if err == nil || errors.Is(err, pipeline.ErrNotSent) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.60q: got %v", reply, err)
		}
	}
}

func compress(t *testing.T, encoding, text string, options ...zstd.EOption) string {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	if encoding == "zstd" {
		var err error
		w, err = zstd.NewWriter(&out, options...)
		must(t, err)
	}
	_, err := io.WriteString(w, text)
	must(t, errors.Join(err, w.Close()))
	return out.String()
}

func encodedReply(encoding, body string) string {
	return fmt.Sprintf("%sContent-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s", okLine, encoding, len(body), body)
}

func TestCompressedReplies(t *testing.T) {
	for _, encoding := range []string{"gzip", "zstd"} {
		t.Run(encoding, func(t *testing.T) {
			t.Parallel()
			long := strings.Repeat("data: {}\n\n", 1_000_000) // longer than the largest window
			short := compress(t, encoding, "a short reply")
			p := startProvider(t, "http", answerAll(encodedReply(strings.ToUpper(encoding), compress(t, encoding, long)+short)))
			client := p.client(t)
			for range 2 {
				if r := mustSend(t, client, long+"a short reply"); r.length != -1 {
					t.Errorf("length %d is not that of the decoded body", r.length)
				}
			}
			p.expect(t, 1, 2)

			errFull := errors.New("full")
			r := &recorder{onBody: func() error { return errFull }}
			if err := client.Send(t.Context(), newAttempt(nil), r); !errors.Is(err, errFull) || len(r.body) > readBufferSize {
				t.Errorf("got %v after %d bytes", err, len(r.body))
			}

			broken := []string{short + "x"}
			for cut := 1; cut < len(short); cut++ {
				broken = append(broken, short[:cut], short+short[:cut])
			}
			for _, body := range broken {
				if _, err := send(t, startProvider(t, "http", answerOnce(encodedReply(encoding, body))).client(t)); !errors.Is(err, errBadCompression) {
					t.Errorf("%d bytes of frames of %d: got %v", len(body), len(short), err)
				}
			}
		})
	}
}

func TestZstdWindowIsBounded(t *testing.T) {
	body := compress(t, "zstd", strings.Repeat("x", 1<<20), zstd.WithWindowSize(2*maxZstdWindow))
	if _, err := send(t, startProvider(t, "http", answerOnce(encodedReply("zstd", body))).client(t)); !errors.Is(err, errBadCompression) {
		t.Errorf("got %v", err)
	}
}

// Where both accept a body they must read the same; and a body that the
// standard library wrote must be accepted.
func FuzzChunked(f *testing.F) {
	f.Add([]byte("2;a\r\nok\r\n0\r\nA: b\r\n\r\n"))
	f.Add([]byte("7fffffffffffffff\r\nok"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		read := func(wire []byte) ([]byte, error) {
			b := newBody(bufio.NewReader(bytes.NewReader(wire)), -1)
			return io.ReadAll(&b)
		}
		got, err := read(wire)
		want, oracleErr := io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(wire)))
		if err == nil && oracleErr == nil && !bytes.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		b, paused := newBody(bufio.NewReader(&halting{rest: wire}), -1), []byte{}
		for b.err == nil {
			piece, _ := b.next(readBufferSize)
			paused = append(paused, piece...)
		}
		if !bytes.Equal(paused, got) || !errors.Is(ignoreEOF(b.err), err) {
			t.Errorf("with pauses it reads %q, %v; without, %q, %v", paused, b.err, got, err)
		}

		var framed bytes.Buffer
		w := httputil.NewChunkedWriter(&framed)
		for piece := range bytes.Lines(wire) {
			_, _ = w.Write(piece)
		}
		_ = w.Close()
		if got, err := read(append(framed.Bytes(), "\r\n"...)); err != nil || !bytes.Equal(got, wire) {
			t.Errorf("got %q, %v; want %q", got, err, wire)
		}
	})
}

// halting has nothing yet before each of its bytes.
type halting struct {
	rest  []byte
	ready bool
}

func (h *halting) Read(p []byte) (int, error) {
	if h.ready = !h.ready; h.ready {
		return 0, errNotYet
	}
	if len(h.rest) == 0 {
		return 0, io.EOF
	}
	p[0], h.rest = h.rest[0], h.rest[1:]
	return 1, nil
}

// A wake-up that was lost would be made up for by a tick.
func TestAChunkThatComesWhileTheLastIsPassedOnWaitsForNoTick(t *testing.T) {
	const chunks = 200
	sizeOf := func(i int) int { return []int{1, readBufferSize - 8, readBufferSize, 3 * readBufferSize}[i%4] }
	bothSchemes(t, func(t *testing.T, scheme string) {
		had, written := make(chan struct{}), make(chan struct{})
		p := startProvider(t, scheme, func(p *peer) {
			p.request()
			p.say(chunked + "1\r\na\r\n")
			for i := 1; i < chunks; i++ {
				<-had
				p.say(fmt.Sprintf("%x\r\n%s\r\n", sizeOf(i), strings.Repeat("a", sizeOf(i))))
				written <- struct{}{}
			}
			p.say("0\r\n\r\n")
		})
		var r recorder
		whole, due, ticks := 0, 1, 0
		r.onTick = func() error { ticks++; return nil }
		r.onBody = func() error {
			if len(r.body) == due && whole < chunks-1 {
				whole++
				due += sizeOf(whole)
				had <- struct{}{}
				<-written
			}
			return nil
		}
		must(t, p.client(t).Send(t.Context(), newAttempt(nil), &r))
		if len(r.body) != due || whole != chunks-1 || ticks >= chunks/8 {
			t.Errorf("%d bytes of %d came in %d chunks, with %d ticks", len(r.body), due, whole+1, ticks)
		}
	})
}
