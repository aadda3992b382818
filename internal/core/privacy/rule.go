package privacy

import (
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/pcgateway/pcgateway/corebridge"
)

// A rule is an entry of a rule file, or stands for a list of values.
type rule struct {
	ruleEntry
	detector string
	// order decides which rule names a finding that several share.
	order  int
	action corebridge.Action
	// wholeMatch makes the secret all of the match, whatever groups it has.
	wholeMatch bool
	// verify, if set, tests what an expression cannot, such as a check digit.
	verify func(text []byte, start, end int) bool

	extent     extent
	unanchored bool
	regexp     func() *regexp.Regexp
}

// analyse readies the rule for matching and returns its anchors. Compiling
// waits for the first hit, which for most rules never comes.
func (r *rule) analyse(index int) ([]anchor, error) {
	parsed, err := syntax.Parse(r.Regex, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("rule %s: %w", r.ID, err)
	}
	anchors, lead := anchorsOf(parsed)
	for i := range anchors {
		anchors[i].rule = index
	}
	r.extent, r.unanchored = extentOf(parsed, lead), len(anchors) == 0
	r.regexp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.Regex) })
	return anchors, nil
}

// secretOf picks secretGroup, else the first group that matched, else it all.
func (r *rule) secretOf(groups []int) (start, end int) {
	if r.SecretGroup > 0 {
		return groups[2*r.SecretGroup], groups[2*r.SecretGroup+1]
	}
	for i := 2; i < len(groups) && !r.wholeMatch; i += 2 {
		if groups[i] < groups[i+1] {
			return groups[i], groups[i+1]
		}
	}
	return groups[0], groups[1]
}

func (r *rule) accepts(text []byte, start, end int) bool {
	return (r.Entropy == 0 || entropy(text[start:end]) > r.Entropy) && (r.verify == nil || r.verify(text, start, end))
}

// entropy is Shannon's, in bits for each byte.
func entropy(text []byte) float64 {
	var counts [256]int32
	for _, b := range text {
		counts[b]++
	}
	sum := 0.0
	for _, b := range text {
		if counts[b] > 0 {
			share := float64(counts[b]) / float64(len(text))
			sum -= share * math.Log2(share)
			counts[b] = 0
		}
	}
	return sum
}

func (r *rule) allows(m match, line func() string) bool {
	return slices.ContainsFunc(r.Allowlists, func(a *allowlist) bool { return a.allows(m, line) })
}

// allows judges as gitleaks does for text that has no path and no commit.
func (a *allowlist) allows(m match, line func() string) bool {
	byRegex := false
	if len(a.Regexes) > 0 {
		target := m.secret
		switch a.RegexTarget {
		case "match":
			target = strings.Trim(m.whole, "\n")
		case "line":
			target = line()
		}
		byRegex = slices.ContainsFunc(a.regexps(), func(re *regexp.Regexp) bool { return re.MatchString(target) })
	}
	lowered := strings.ToLower(m.secret)
	byStopWord := slices.ContainsFunc(a.StopWords, func(word string) bool { return strings.Contains(lowered, word) })
	if a.Condition != "and" {
		return byRegex || byStopWord
	}
	return len(a.Paths) == 0 && len(a.Commits) == 0 &&
		(byRegex || len(a.Regexes) == 0) && (byStopWord || len(a.StopWords) == 0)
}
