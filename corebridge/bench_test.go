package corebridge

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"
)

// BenchmarkSocket reports the CPU that the socket adds, on both of its ends, to
// the two checks of a check_only request.
func BenchmarkSocket(b *testing.B) {
	now := time.Now()
	approval := Approval{Principal: "owner", Profile: "coding-default", ValidUntil: now, CorrelateUntil: now}
	var decision any = Decision{Verdict: Allow, Approval: approval}
	client := connect(b, func(context.Context, any) (any, error) { return decision, nil })
	caller := Caller{Token: make([]byte, 48)}
	for _, size := range []int{1 << 10, 128 << 10} {
		send := CheckRequest{Caller: caller, Profile: approval.Profile, Payload: Payload{Body: make([]byte, size)}}
		release := CheckRequest{Caller: caller, Profile: approval.Profile, Payload: Payload{Body: make([]byte, 500)}, Sent: approval}
		b.Run(fmt.Sprintf("%dKiB", size>>10), func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(8)
			before := cpuTime(b)
			b.RunParallel(func(pb *testing.PB) {
				for ctx := context.Background(); pb.Next(); {
					_, sendErr := client.Check(ctx, send)
					if _, err := client.Check(ctx, release); sendErr != nil || err != nil {
						b.Error(sendErr, err)
					}
				}
			})
			b.ReportMetric(float64((cpuTime(b)-before).Microseconds())/float64(b.N), "cpu-µs/op")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
