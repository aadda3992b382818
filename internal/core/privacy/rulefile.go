package privacy

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// ruleFile is gitleaks' configuration format.
type ruleFile struct {
	Title, Description, MinVersion string

	Extend struct {
		Path, URL     string
		UseDefault    bool
		DisabledRules []string
	}
	Rules      []ruleEntry
	Allowlist  *allowlist
	Allowlists []*allowlist
}

type ruleEntry struct {
	ID, Description string
	Regex, Path     string
	SecretGroup     int
	Entropy         float64
	Keywords, Tags  []string
	Allowlist       *allowlist
	Allowlists      []*allowlist
	SkipReport      bool
	Required        []struct {
		ID                         string
		WithinLines, WithinColumns int
	}
}

type allowlist struct {
	Description, Condition, RegexTarget string
	Regexes, StopWords                  []string
	Paths, Commits, TargetRules         []string

	regexps func() []*regexp.Regexp
}

// ruleName keeps a name fit for a log line, a metric label and a JSON string.
var ruleName = regexp.MustCompile(`^[\pL\pN][\pL\pN _.:/-]*$`)

// parseRuleFile reads source. Its errors quote no expression, which may spell
// out a secret.
func parseRuleFile(source string) (*ruleFile, error) {
	var file ruleFile
	if err := toml.NewDecoder(strings.NewReader(source)).DisallowUnknownFields().Decode(&file); err != nil {
		return nil, describeTOMLError(err)
	}
	if file.Extend.Path != "" || file.Extend.URL != "" {
		return nil, errors.New("extend.path and extend.url are not followed: list the other file in privacy.rule_files")
	}
	var err error
	if file.Allowlists, err = readyAllowlists(file.Allowlists, file.Allowlist); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for i := range file.Rules {
		entry := &file.Rules[i]
		if !ruleName.MatchString(entry.ID) {
			return nil, fmt.Errorf("rule %d needs an id of letters, digits, spaces and _.:/-", i+1)
		}
		if seen[strings.ToLower(entry.ID)] {
			return nil, fmt.Errorf("two rules have the id %s: rename one", entry.ID)
		}
		seen[strings.ToLower(entry.ID)] = true
		if err := entry.ready(); err != nil {
			return nil, fmt.Errorf("rule %s: %w", entry.ID, err)
		}
	}
	return &file, nil
}

func describeTOMLError(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: %s is no key of gitleaks' format", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func (e *ruleEntry) ready() (err error) {
	if len(e.Required) > 0 {
		return errors.New("rules.required is not supported: write one expression for all the parts")
	}
	parsed, err := parseExpression(e.Regex)
	if err != nil {
		return err
	}
	if e.Regex != "" && (e.SecretGroup < 0 || e.SecretGroup > parsed.MaxCap()) {
		return fmt.Errorf("secretGroup is %d, but regex has %d groups", e.SecretGroup, parsed.MaxCap())
	}
	lowerAll(e.Keywords)
	e.Allowlists, err = readyAllowlists(e.Allowlists, e.Allowlist)
	return err
}

func parseExpression(expression string) (*syntax.Regexp, error) {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("%s in a regex: the syntax is RE2, without lookaround or backreferences", bad.Code)
	}
	return parsed, err
}

// readyAllowlists takes the list and the older single form.
func readyAllowlists(lists []*allowlist, single *allowlist) ([]*allowlist, error) {
	if single != nil {
		lists = append(lists, single)
	}
	for _, a := range lists {
		if err := a.ready(); err != nil {
			return nil, fmt.Errorf("allowlist: %w", err)
		}
	}
	return lists, nil
}

func (a *allowlist) ready() error {
	switch strings.ToLower(a.Condition) {
	case "and", "&&":
		a.Condition = "and"
	case "", "or", "||":
	default:
		return fmt.Errorf("condition is %q: use AND or OR", a.Condition)
	}
	switch a.RegexTarget = strings.ToLower(a.RegexTarget); a.RegexTarget {
	case "", "secret", "match", "line":
	default:
		return fmt.Errorf("regexTarget is %q: use secret, match or line", a.RegexTarget)
	}
	if len(a.Regexes)+len(a.StopWords)+len(a.Paths)+len(a.Commits) == 0 {
		return errors.New("it is empty: give it regexes or stopwords")
	}
	for _, expression := range a.Regexes {
		if _, err := parseExpression(expression); err != nil {
			return err
		}
	}
	lowerAll(a.StopWords)
	a.regexps = sync.OnceValue(func() []*regexp.Regexp {
		compiled := make([]*regexp.Regexp, len(a.Regexes))
		for i, expression := range a.Regexes {
			compiled[i] = regexp.MustCompile(expression)
		}
		return compiled
	})
	return nil
}

func lowerAll(words []string) {
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
}
