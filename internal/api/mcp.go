package api

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pcgateway/pcgateway/internal/core/fault"
	"github.com/pcgateway/pcgateway/internal/core/record"
	"github.com/pcgateway/pcgateway/internal/version"
)

var errOtherScope = fault.Forbidden("this connection is bound to one Scope by " + scopeHeader + "; leave scope_id out")

// newMCP serves the tools without sessions, so that any node can answer any request.
func (a *API) newMCP() http.Handler {
	free, bound := a.toolServer(false), a.toolServer(true)
	return mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		if r.Header.Get(scopeHeader) != "" {
			return bound
		}
		return free
	}, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxBodyBytes,
		// A page that rebinds DNS has no token, and a proxy on this host keeps the public name.
		DisableLocalhostProtection: true,
	})
}

// toolServer offers the tools to requests that have a Scope in their header, or to those that do not.
func (a *API) toolServer(bound bool) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "pcgateway", Version: version.String()},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	for _, e := range a.endpoints {
		if !e.tool {
			continue
		}
		schema := e.schema()
		if bound && e.scoped {
			schema = without(schema, "scope_id")
		}
		if len(schema.Properties) == 0 {
			// Some providers refuse a tool whose parameters list no property.
			schema = optional(e.schema(), "scope_id")
		}
		server.AddTool(&mcp.Tool{
			Name: e.id, Description: e.summary, InputSchema: json.RawMessage(record.Encode(schema)),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: e.role == reader, OpenWorldHint: new(false)},
		}, func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return a.callTool(ctx, e, call), nil
		})
	}
	return server
}

func (a *API) callTool(ctx context.Context, e *endpoint, call *mcp.CallToolRequest) *mcp.CallToolResult {
	arguments, current := []byte(call.Params.Arguments), strings.Clone(call.Extra.Header.Get(scopeHeader))
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = []byte("{}")
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	reply := a.answer(ctx, e, func() ([]byte, error) {
		if current == "" {
			return arguments, nil
		}
		return e.confine(arguments, current)
	})
	result := &mcp.CallToolResult{
		Content: []mcp.Content{&mcp.TextContent{Text: string(reply.body)}},
		IsError: reply.status >= http.StatusBadRequest,
	}
	if !result.IsError && reply.header.Get("Content-Type") == "" {
		result.StructuredContent = json.RawMessage(reply.body)
	}
	return result
}

// confine makes a call's Scope the current one, and refuses any other. A
// publication must start or end there.
func (e *endpoint) confine(arguments []byte, current string) ([]byte, error) {
	get := func(path string) gjson.Result { return gjson.GetBytes(arguments, path) }
	field := "scope_id"
	switch {
	case e.id == "resolve_scope_binding":
		field = "explicit_scope_id"
	case e.id == "publish_artifact" && get("source.scope_id").Str != current && get("target_scope_id").Str != current:
		return nil, errOtherScope
	case !e.scoped:
		return arguments, nil
	}
	switch named := get(field); {
	case !named.Exists():
		return withField(arguments, field, current), nil
	case named.Type == gjson.Null:
		return slices.Concat(arguments[:named.Index], quote(current), arguments[named.Index+len(named.Raw):]), nil
	case named.Str != current:
		return nil, errOtherScope
	}
	return arguments, nil
}
