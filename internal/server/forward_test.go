package server

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pcgateway/pcgateway/corebridge"
)

func TestPortsAndIPCForwardingKeepsStreamsAndCancellation(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), strings.Repeat("long", 30)))
	dir, err := runtimeDir("")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)

	left := make(chan struct{})
	channel := corebridge.Channel{Path: filepath.Join(dir, socketName)}
	core, err := corebridge.Listen(t.Context(), channel, nil, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: "+r.RequestURI+" "+r.Host+r.Header.Get("X-Forwarded-For")+"\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		close(left)
	}))
	if err != nil {
		t.Fatal(err)
	}
	client, err := corebridge.Dial(t.Context(), channel)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	front := httptest.NewServer(newForwarder(client))
	defer front.Close()

	ctx, leave := context.WithTimeout(t.Context(), time.Minute)
	defer leave()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, front.URL+"/mcp/a%2Fb?x=1;y", http.NoBody)
	request.Host, request.Header["X-Forwarded-For"] = "gateway.example", []string{"untrusted"}
	response, err := front.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	if event, err := bufio.NewReader(response.Body).ReadString('\n'); event != "data: /mcp/a%2Fb?x=1;y gateway.example\n" {
		t.Errorf("the open stream gave %q, %v", event, err)
	}
	leave()
	select {
	case <-left:
	case <-time.After(time.Minute):
		t.Error("the core never learns that the client left")
	}

	if err := core.Close(); err != nil {
		t.Error(err)
	}
	if response, err := front.Client().Get(front.URL + "/v1/scopes"); err != nil || response.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("without a core: %v, %v", response, err)
	}
}
