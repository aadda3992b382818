package replay_test

import (
	"fmt"
	"time"

	"github.com/pcgateway/pcgateway/replay"
)

// A request whose attempt was cut off by a restart is not admitted again.
func ExampleAdmit() {
	now := time.Now()
	rules := replay.Rules{IdleTTL: time.Hour, MaxAge: 24 * time.Hour}
	arrival := replay.Arrival{History: replay.History{{1}}}

	turn, _ := replay.Admit(replay.Snapshot{}, arrival, rules, now)
	row := turn.Send("gw-1", now.Add(time.Minute), now).To
	fmt.Println(row.State)

	_, err := replay.Admit(replay.Snapshot{Conversation: row.Abandon()}, arrival, rules, now)
	fmt.Println(err)
	// Output:
	// sending
	// replay: the last outcome is unknown
}
