package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/internal/testkit"
)

// extensionModule copies the example into a module of its own, where the
// compiler allows it nothing but the public API.
func extensionModule(t *testing.T) (dir string) {
	const module = "github.com/pcgateway/pcgateway"
	dir = t.TempDir()
	root, err := filepath.Abs("..")
	if err == nil {
		err = os.CopyFS(dir, os.DirFS(filepath.Join(root, "examples", "custom")))
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		if name == "go.mod" {
			content = bytes.Replace(content, []byte(module), []byte("example.com/custom"), 1)
			content = fmt.Appendf(content, "\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", module, root)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAnotherModuleExtendsTheGateway(t *testing.T) {
	t.Parallel()
	dir := extensionModule(t)
	for _, verb := range []string{"test", "build"} {
		command := exec.CommandContext(t.Context(), "go", verb, fmt.Sprint("-race=", testkit.Race), "-ldflags=-s -w", ".")
		command.Dir = dir
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", verb, err, out)
		}
	}

	up := testkit.NewUpstream(t)
	up.Play(testkit.Raw(http.StatusOK, "application/json", `{"text":"ok","done":true}`))
	config := "http: {port: 0}\ngateway: {upstream_profiles: {m: {protocol: dialog, base_url: " + up.URL + "}}}\n"
	if err := os.WriteFile(filepath.Join(dir, "pcgateway.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), filepath.Join(dir, "custom"), "pcgateway.yaml")
	server.Dir, server.Env, server.Stderr = dir, append(os.Environ(), "PCGATEWAY_DATA_DIR="+filepath.Join(dir, "data")), t.Output()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	read := func(name string) string {
		content, _ := os.ReadFile(filepath.Join(dir, "data", name))
		return strings.TrimSpace(string(content))
	}
	testkit.Eventually(t, "the example serves", func() bool { return read("address") != "" })

	client := testkit.Client{URL: read("address"), Token: read("token")}.On(t)
	client.Remember(client.Get("/v1/scopes/default").OK().Field("scope_id"), "Heron runs on db.corp.internal.")
	reply := client.In("c1").Post("/gateway/v1/dialog", `{"model":"m","turns":[{"from":"user","text":"Where does Heron run?"}]}`).OK()
	if sent := up.Last(); reply.Field("text") != "ok" || sent.URL.Path != "/v1/dialog" || !strings.Contains(sent.Field("turns.0.text"), "Heron runs on db.example.") {
		t.Errorf("the provider got %s at %s, and the client %s", sent.Body, sent.URL, reply.Body)
	}
}
