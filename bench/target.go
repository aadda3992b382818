package bench

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// The names of the targets that the harness provides.
const (
	directName  = "direct"
	nginxName   = "nginx"
	gatewayName = "pcgateway"
	udsName     = "pcgateway-uds"
)

// Peer is a gateway to measure. It must forward to the mock provider.
type Peer struct {
	Name string
	// URL is the base that a protocol's path follows, such as http://host/v1.
	URL string
	// PID is its process on this machine. With 0, CPU and memory are not measured.
	PID int32
	// Token is sent as the bearer token.
	Token   string
	Headers map[string]string
	// Core is the root URL of a pcgateway. Bound workloads then store memories
	// in a new Scope there and require them to arrive, and stages are timed.
	Core string
}

// ParsePeer reads comma-separated settings: url, and optionally name, pid,
// token_env (the variable that holds the token), core and header (repeatable,
// as header=Name:value).
func ParsePeer(text string) (Peer, error) {
	peer := Peer{Headers: map[string]string{}}
	for setting := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(setting, "=")
		if err := peer.set(strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)); err != nil {
			return Peer{}, err
		}
	}
	base, err := url.Parse(peer.URL)
	if err != nil || base.Host == "" {
		return Peer{}, errors.New("a peer needs url=http://host:port/v1")
	}
	peer.Name = cmp.Or(peer.Name, base.Host)
	return peer, nil
}

func (p *Peer) set(key, value string) error {
	switch key {
	case "name":
		p.Name = value
	case "url":
		p.URL = value
	case "core":
		p.Core = strings.TrimRight(value, "/")
	case "pid":
		pid, err := strconv.ParseInt(value, 10, 32)
		if err != nil || pid < 1 {
			return fmt.Errorf("a peer's pid must be a process id, not %q", value)
		}
		p.PID = int32(pid)
	case "token_env":
		if p.Token = strings.TrimSpace(os.Getenv(value)); p.Token == "" {
			return errors.New("a peer's token_env must name an environment variable that is set")
		}
	case "header":
		name, content, found := strings.Cut(value, ":")
		if !found {
			return errors.New("a peer's header must be written as header=Name:value")
		}
		p.Headers[strings.TrimSpace(name)] = strings.TrimSpace(content)
	default:
		return errors.New("a peer's settings are url, name, pid, token_env, core and header, as in name=other,url=http://127.0.0.1:4000/v1,pid=4242")
	}
	return nil
}

// target is a peer, and its process if the harness started it.
type target struct {
	Peer
	child *child
}

func stopAll(targets []*target) {
	for _, t := range targets {
		if t.child != nil {
			t.child.stop()
		}
	}
}
