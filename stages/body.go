package stages

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/pcgateway/pcgateway/pipeline"
)

// maxZstdWindow is four times what zstd's highest ordinary level asks for.
const maxZstdWindow = 32 << 20

var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	zstdReaders = sync.Pool{New: func() any {
		// Without a source, NewReader fails only on a bad option.
		r, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return r
	}}
)

// decoder is what gzip's and zstd's readers have in common.
type decoder interface {
	io.Reader
	Reset(source io.Reader) error
}

// readBody fills c.outgoing with the decoded request.
func (c *call) readBody() error {
	var decoders *sync.Pool
	switch encoding := strings.ToLower(string(header(c.in.Headers, "Content-Encoding"))); encoding {
	case "", "identity":
		return c.fill(&c.outgoing, c.in.Body, c.in.Length)
	case "gzip", "x-gzip":
		decoders = &gzipReaders
	case "zstd":
		decoders = &zstdReaders
	default:
		return pipeline.Refuse(pipeline.UnsupportedEncoding, "Content-Encoding must be gzip, zstd or absent.")
	}

	// The whole of it first, so that a slow client holds no decoder.
	var packed buffer
	defer packed.free(&c.gateway.buffered)
	if err := c.fill(&packed, c.in.Body, c.in.Length); err != nil {
		return err
	}
	d, _ := decoders.Get().(decoder)
	defer decoders.Put(d)
	err := d.Reset(bytes.NewReader(packed.bytes))
	if err == nil {
		err = c.fill(&c.outgoing, d, -1)
	}
	if _, refused := errors.AsType[*pipeline.Refusal](err); err != nil && (!refused || errors.Is(err, errBodyCut)) {
		return pipeline.Refuse(pipeline.InvalidRequest, "The body does not decode as its Content-Encoding says. Send it whole, or uncompressed.")
	}
	return err
}

var errBodyCut = pipeline.Refuse(pipeline.InvalidRequest,
	"The body ended early, or took longer than gateway.limits.client_timeout_seconds to arrive.")

// fill reads source into b. A negative length is unknown.
func (c *call) fill(b *buffer, source io.Reader, length int) error {
	limits, budget := &c.settings.Limits, &c.gateway.buffered
	for room := max(length, 1); max(length, len(b.bytes)) <= limits.RequestBytes; room = 1 {
		if len(b.bytes) == length {
			return nil
		}
		if !b.reserve(room, limits.RequestBytes+1, budget, limits.BufferedBytes/2) {
			return c.overBudget(len(b.bytes) + room)
		}
		n, err := source.Read(b.bytes[len(b.bytes):cap(b.bytes)])
		b.bytes = b.bytes[:len(b.bytes)+n]
		if err == nil || len(b.bytes) > limits.RequestBytes {
			continue
		}
		if err != io.EOF || len(b.bytes) < length { //nolint:errorlint // a Reader returns io.EOF itself
			return errBodyCut
		}
		return nil
	}
	return pipeline.Refuse(pipeline.RequestTooLarge, fmt.Sprintf(
		"The request is larger than %d bytes. Shorten it, or raise gateway.limits.max_request_bytes.", limits.RequestBytes))
}

// overBudget refuses a request of size bytes for which there is no room.
func (c *call) overBudget(size int) *pipeline.Refusal {
	if _, charge := sizeClass(size); charge > c.settings.Limits.BufferedBytes/2 {
		return pipeline.Refuse(pipeline.RequestTooLarge,
			"The request does not fit in half of gateway.limits.max_buffered_bytes. Shorten it, or raise that limit.")
	}
	return overCapacity("The gateway holds as many bytes as gateway.limits.max_buffered_bytes allows.")
}
