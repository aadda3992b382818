package config

import (
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// maxNesting is far above the depth of any setting.
const maxNesting = 32

// document is a YAML tree whose aliases and merge keys are followed.
type document struct {
	*report
	anchors map[string]ast.Node
	aliases map[*ast.AliasNode]ast.Node
	merged  map[*ast.MappingNode][]entry
}

// entry is one key of a mapping.
type entry struct {
	name  string
	line  int
	value ast.Node
}

func newDocument(r *report) *document {
	return &document{r, map[string]ast.Node{}, map[*ast.AliasNode]ast.Node{}, map[*ast.MappingNode][]entry{}}
}

// quotation is where the YAML parser repeats the source in a message.
var quotation = regexp.MustCompile(` ?".*"`)

// parse returns the root of the one document in text, or nil.
func (d *document) parse(text string) ast.Node {
	tokens := lexer.Tokenize(text)
	depth := 0
	for _, t := range tokens {
		if t.Type == token.SequenceStartType || t.Type == token.MappingStartType {
			depth++
		} else if t.Type == token.SequenceEndType || t.Type == token.MappingEndType {
			depth--
		}
		if depth > maxNesting {
			d.addAt(t.Position.Line, "", "brackets are nested more than %d deep; close them", maxNesting)
			return nil
		}
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		line, cause := 1, "it cannot be parsed"
		if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
			line, cause = syntax.GetToken().Position.Line, quotation.ReplaceAllString(syntax.GetMessage(), "")
		}
		d.addAt(line, "", `not valid YAML (%s); indent with spaces, and quote a value that starts with a sign such as * or holds ": "`, strings.TrimSpace(cause))
		return nil
	}
	var root ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			d.addAt(lineOf(doc.Body), "", "a second YAML document starts here; remove the --- above it")
			return nil
		}
		root = doc.Body
		ast.Walk(d, root)
	}
	return root
}

// Visit binds each alias to the last anchor that ended before it, so that no
// alias can lead back to itself.
func (d *document) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case *ast.AnchorNode:
		ast.Walk(d, n.Value)
		d.anchors[n.Name.GetToken().Value] = n.Value
		return nil
	case *ast.AliasNode:
		if d.aliases[n] = d.anchors[n.Value.GetToken().Value]; d.aliases[n] == nil {
			d.addAt(lineOf(n), "", "* refers to no earlier &anchor; quote a value that starts with *")
		}
	case *ast.TagNode:
		if n.Start.Value != "!!str" {
			d.addAt(lineOf(n), "", "YAML tags are not supported; quote a value that starts with !")
		}
	}
	return d
}

// resolve returns the value behind anchors, aliases and tags, and nil for null.
func (d *document) resolve(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.AnchorNode:
		return d.resolve(n.Value)
	case *ast.AliasNode:
		return d.resolve(d.aliases[n])
	case *ast.TagNode:
		return d.resolve(n.Value)
	case *ast.NullNode:
		return nil
	}
	return node
}

// entries returns the keys of a mapping: its own, then those that << adds.
func (d *document) entries(key string, node ast.Node) []entry {
	mapping, ok := d.resolve(node).(*ast.MappingNode)
	if !ok {
		if node = d.resolve(node); node != nil {
			d.addAt(lineOf(node), key, `expected keys with values; write each as "key: value" on an indented line of its own`)
		}
		return nil
	}
	if entries, done := d.merged[mapping]; done {
		return entries
	}
	var entries, inherited []entry
	seen := map[string]int{}
	for _, pair := range mapping.Values {
		if pair.Key.IsMergeKey() {
			for _, source := range d.items(pair.Value) {
				inherited = append(inherited, d.entries(key, source)...)
			}
			continue
		}
		line := lineOf(pair.Key)
		name, ok := scalar(d.resolve(pair.Key))
		switch {
		case !ok:
			d.addAt(line, key, "this key is not plain text; quote it")
		case seen[name] > 0:
			d.addAt(line, key, "duplicate key%s, first set on line %d; keep one of them", shown(name), seen[name])
		default:
			seen[name] = line
			entries = append(entries, entry{name, line, pair.Value})
		}
	}
	for _, e := range inherited {
		if seen[e.name] == 0 {
			seen[e.name] = e.line
			entries = append(entries, e)
		}
	}
	d.merged[mapping] = entries
	return entries
}

// items returns the values of a list. Any other value is a list of one.
func (d *document) items(node ast.Node) []ast.Node {
	if list, ok := d.resolve(node).(*ast.SequenceNode); ok {
		return list.Values
	}
	return []ast.Node{node}
}

// scalar returns a single value as it was typed, so that 007 stays 007.
func scalar(node ast.Node) (text string, ok bool) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		return strings.TrimRight(n.Value.Value, "\n"), true
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	return "", false
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

// shown returns a space and the quoted name, unless it may be a pasted secret.
func shown(name string) string {
	if !plainName.MatchString(name) {
		return ""
	}
	return ` "` + name + `"`
}
