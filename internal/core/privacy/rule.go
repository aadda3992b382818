package privacy

import (
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/pcgateway/pcgateway/canonical"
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
	helper

	extent     extent
	leading    byteSet // as in anchor
	unanchored bool
	// expression is Regex as it is run.
	expression string
	// resumed finds the next match, as its first group, after a character of context.
	regexp, resumed func() *regexp.Regexp
}

// analyse readies the rule for matching and returns its anchors. Compiling
// waits for the first hit, which for most rules never comes.
func (r *rule) analyse(index int) ([]anchor, error) {
	parsed, err := syntax.Parse(r.Regex, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("rule %s: %w", r.ID, err)
	}
	r.expression = r.Regex
	if (r.detector == filesDetector || r.detector == customDetector) && anchorToLines(parsed) {
		r.expression = parsed.String()
	}
	anchors, lead := anchorsOf(parsed)
	for i := range anchors {
		anchors[i].rule, r.leading = index, r.leading.union(anchors[i].leading)
	}
	r.extent, r.unanchored = extentOf(parsed, lead), len(anchors) == 0
	if r.form != noForm {
		r.extent.before = max(lead, sightLead)
	}
	r.regexp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.expression) })
	r.resumed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A(?s:.+?)(` + r.parsed().String() + `)`) })
	return anchors, nil
}

// parsed returns the expression of a rule that was analysed.
func (r *rule) parsed() *syntax.Regexp {
	parsed, _ := syntax.Parse(r.expression, syntax.Perl)
	return parsed
}

// anchorToLines makes ^ and $ match at each line, and reports whether that
// changed re. A message is never the whole of a text here: its quotes read as
// line breaks.
func anchorToLines(re *syntax.Regexp) (changed bool) {
	switch re.Op {
	case syntax.OpBeginText:
		re.Op, changed = syntax.OpBeginLine, true
	case syntax.OpEndText:
		re.Op, changed = syntax.OpEndLine, true
	default:
		for _, sub := range re.Sub {
			changed = anchorToLines(sub) || changed
		}
	}
	return changed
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

// secretsIn returns what is secret of a candidate that the expression gave, until its next call.
func (s *scanner) secretsIn(r *rule, text []byte, candidate canonical.Span) spans {
	switch {
	case candidate.Start == candidate.End || r.Entropy != 0 && entropy(text[candidate.Start:candidate.End]) <= r.Entropy:
		return nil
	case r.custom != nil:
		return s.detect(r, text, candidate)
	case r.locate == nil:
		s.located = append(s.located[:0], candidate)
	default:
		s.located = r.locate(s.located[:0], text, candidate)
	}
	return s.located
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
