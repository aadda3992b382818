package pcgateway_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pcgateway/pcgateway"
	"github.com/pcgateway/pcgateway/pipeline"
)

// A gateway of your own, with a stage that edits each request ahead of its check.
func ExampleRun() {
	cfg, err := pcgateway.LoadConfig("")
	if err != nil {
		panic(err)
	}
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	cfg.DataDir, cfg.HTTP.Port, cfg.Log.Level = pcgateway.Path(dir), 0, "error"

	// A real program serves until a signal: see signal.NotifyContext.
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	hideHost := pipeline.StageFunc(func(_ context.Context, x *pipeline.Exchange) error {
		x.Request = bytes.ReplaceAll(x.Request, []byte("db1.corp.example"), []byte("the database"))
		return nil
	})
	go stopOnceServing(dir, stop)
	fmt.Println(pcgateway.Run(ctx, cfg, pcgateway.WithStage(pipeline.BeforeSend, hideHost)))
	// Output: <nil>
}

func stopOnceServing(dataDir string, stop func()) {
	for range time.Tick(10 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(dataDir, "address")); err == nil {
			stop()
			return
		}
	}
}
