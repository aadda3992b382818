package privacy

import (
	"context"
	"runtime"
	"time"

	"github.com/pcgateway/pcgateway/internal/base/yield"
)

const (
	// pollWork is the work between two looks at the clock and the context. A unit
	// is up to a few nanoseconds, and expressionWork is what a byte may cost an expression.
	pollWork       = 64 << 10
	expressionWork = 128
	hintWork       = 32
	// timeSlice is how long a scan runs before it is heavy, and then at a time.
	timeSlice = 2 * time.Millisecond
)

// seats let heavy scans take turns on all processors but one. Yielding alone
// would not do: while every processor has work, Go polls the network only every
// 10 ms, and a small call waits that long at each read.
var seats = make(chan struct{}, max(runtime.GOMAXPROCS(0)-1, 1))

// A pacer ends a scan with its call, and makes a heavy one take turns. The zero
// value does neither.
type pacer struct {
	ctx    context.Context //nolint:containedctx // For the length of one scan.
	spent  int
	since  time.Time
	seated bool
}

// abandoned unwinds a scan from wherever it is, as far as scanner.run.
type abandoned struct{ err error }

// run calls scan, unless ctx ends first, and releases s.
func (s *scanner) run(ctx context.Context, scan func()) (err error) {
	s.pacer = pacer{ctx: ctx}
	defer func() {
		s.standUp()
		switch cause := recover().(type) {
		case nil:
			s.pacer = pacer{}
			s.release()
		case abandoned: // s was left in the middle of its work, and is not used again
			err = cause.err
		default:
			panic(cause)
		}
	}()
	scan()
	return nil
}

func (p *pacer) spend(work int) {
	if p.spent += work; p.spent >= pollWork {
		p.poll()
	}
}

func (p *pacer) poll() {
	if p.spent = 0; p.ctx == nil {
		return
	}
	if err := p.ctx.Err(); err != nil {
		panic(abandoned{err})
	}
	switch ran := time.Since(p.since); {
	case p.since.IsZero():
	case ran < timeSlice:
		if ran > yield.Slice || p.seated {
			yield.IfDue()
		}
		return
	default:
		p.standUp()
		if runtime.GOMAXPROCS(0) == 1 {
			time.Sleep(timeSlice / 20) // there is no processor to spare
		} else {
			runtime.Gosched() // which wakes a thread to poll the network
		}
		seats <- struct{}{}
		p.seated = true
	}
	p.since = time.Now()
}

func (p *pacer) standUp() {
	if p.seated {
		<-seats
		p.seated = false
	}
}
