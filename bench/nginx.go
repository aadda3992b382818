package bench

import (
	"context"
	"net"
	"os/exec"
	"text/template"
)

// nginxConfig is nginx at its cheapest: no log, no body on disk, and
// connections kept on both sides for as long as the run lasts.
var nginxConfig = template.Must(template.New("nginx").Parse(`
daemon off;
pid nginx.pid;
error_log stderr;
worker_processes auto;
worker_rlimit_nofile 32768;
events { worker_connections 32768; }
http {
	access_log off;
	client_body_temp_path temp;
	proxy_temp_path temp;
	fastcgi_temp_path temp;
	uwsgi_temp_path temp;
	scgi_temp_path temp;
	client_max_body_size 8m;
	client_body_buffer_size 8m;
	keepalive_requests 1000000000;
	upstream provider {
		server {{.Upstream}};
		keepalive 10000;
		keepalive_requests 1000000000;
	}
	server {
		listen {{.Listen}} backlog=4096;
		location / {
			proxy_pass http://provider;
			proxy_http_version 1.1;
			proxy_set_header Connection "";
			proxy_buffers 32 64k;
			proxy_max_temp_file_size 0;
		}
	}
}
`))

// findNginx looks also where Debian puts it, which is not on a user's PATH.
func findNginx() string {
	for _, name := range []string{"nginx", "/usr/sbin/nginx"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func startNginx(ctx context.Context, executable, dir, upstream string) (*target, error) {
	c, err := newChild(ctx, dir)
	if err != nil {
		return nil, err
	}
	config := c.path("nginx.conf")
	if err := writeConfig(config, nginxConfig, struct{ Listen, Upstream string }{c.address, upstream}); err != nil {
		return nil, err
	}
	listening := func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	if err := c.start(ctx, listening, executable, "-p", c.dir, "-c", config); err != nil {
		return nil, err
	}
	return &target{Peer: Peer{Name: nginxName, URL: "http://" + c.address + "/v1", PID: c.pid}, child: c}, nil
}
