package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxProblems is how many are told at once.
const maxProblems = 20

// A problem names a key and never repeats its value, which may be a secret.
type problem struct {
	line      int
	key, text string
}

// report collects the problems of one configuration.
type report struct {
	file string
	// lines tells where each key stands in the file.
	lines    map[string]int
	problems []problem
}

// lineOf returns the line of key or, if the file lacks that, of its nearest parent.
func (r *report) lineOf(key string) int {
	for key != "" && r.lines[key] == 0 {
		key = key[:max(0, strings.LastIndexAny(key, ".["))]
	}
	return r.lines[key]
}

func (r *report) add(key, format string, args ...any) { r.addAt(r.lineOf(key), key, format, args...) }

func (r *report) addAt(line int, key, format string, args ...any) {
	r.problems = append(r.problems, problem{line, key, fmt.Sprintf(format, args...)})
}

func (r *report) sentences() []string {
	slices.SortStableFunc(r.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	var sentences []string
	for _, p := range r.problems {
		var place string
		if p.line > 0 {
			place = fmt.Sprintf("%s:%d: ", r.file, p.line)
		}
		if p.key != "" {
			place += p.key + ": "
		}
		sentences = append(sentences, place+p.text)
	}
	return sentences
}

func (r *report) err() error {
	sentences := r.sentences()
	if len(sentences) == 0 {
		return nil
	}
	if more := len(sentences) - maxProblems; more > 0 {
		sentences = append(sentences[:maxProblems], fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(sentences, "\n"))
}

func child(key, name string) string {
	if key == "" {
		return name
	}
	return key + "." + name
}

func item(key string, index int) string { return fmt.Sprintf("%s[%d]", key, index) }

// plainName matches words that a person would type as a key or a variable's
// name, and not a token that was pasted in their place.
var plainName = regexp.MustCompile(`^(?:(?:[A-Z]{1,16}|[A-Z]?[a-z]{1,16}(?:[A-Z][a-z]{2,16}){0,4})[0-9]{0,3}(?:[-_ ]+|$)|[0-9]{1,3}(?:_|$)){1,8}$`)

// nearest returns the candidate that word most likely meant, or "".
func nearest(word string, candidates []string) string {
	word = strings.ToLower(word)
	best, least := "", len(word)/4+2
	for _, candidate := range candidates {
		d := editDistance(word, candidate)
		if len(word) > 2 && strings.Contains(candidate, word) {
			d = min(d, 1)
		}
		if d < least || d == least && len(candidate) < len(best) {
			best, least = candidate, d
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Locate puts the file and line before an error that begins with a key of cfg,
// as those of the packages that use its settings do.
func Locate(cfg *Config, err error) error {
	if err == nil {
		return nil
	}
	key, _, _ := strings.Cut(err.Error(), " ")
	if line := cfg.newReport().lineOf(strings.TrimSuffix(key, ":")); line > 0 {
		return fmt.Errorf("%s:%d: %w", cfg.origin.file, line, err)
	}
	return err
}
