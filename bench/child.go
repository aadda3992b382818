package bench

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"text/template"
	"time"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 10 * time.Second
)

// child is a server that the harness runs, in a directory of its own.
type child struct {
	dir     string
	address string
	pid     int32
	cancel  context.CancelFunc
	exited  chan struct{}
}

// newChild makes the directory and finds a free port.
func newChild(ctx context.Context, parent string) (*child, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", anyLoopbackPort)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	dir, err := os.MkdirTemp(parent, "")
	return &child{dir: dir, address: listener.Addr().String(), exited: make(chan struct{})}, err
}

func (c *child) path(name string) string { return filepath.Join(c.dir, name) }

func writeConfig[T any](path string, config *template.Template, values T) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(config.Execute(file, values), file.Close())
}

// start runs a command, with its output in a file, and waits until ready succeeds.
func (c *child) start(ctx context.Context, ready func(context.Context) error, name string, args ...string) error {
	output, err := os.Create(c.path("output"))
	if err != nil {
		return err
	}
	defer output.Close()

	ctx, c.cancel = context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopTimeout
	if err := cmd.Start(); err != nil {
		c.cancel()
		return err
	}
	c.pid = int32(cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // an early exit shows in its output or as failed requests
		close(c.exited)
	}()

	for timeout := time.After(startTimeout); ready(ctx) != nil; {
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-c.exited:
		case <-timeout:
		}
		interrupted := ctx.Err()
		said, _ := os.ReadFile(output.Name())
		c.stop()
		return errors.Join(interrupted, fmt.Errorf("%s did not start: %s", name, said))
	}
	return nil
}

func (c *child) stop() {
	c.cancel()
	<-c.exited
	_ = os.RemoveAll(c.dir) // the run removes the parent too
}
