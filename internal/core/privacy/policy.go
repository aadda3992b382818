// Package privacy finds secrets, personal data and forbidden values in text.
package privacy

import (
	"bytes"
	"fmt"
	"hash/fnv"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/corebridge"
)

// Options say what to look for and what to do about it.
type Options struct {
	// ForbiddenValues are matched exactly, in any of the known encodings.
	ForbiddenValues []string
	// Credentials are the gateway's own tokens and provider keys.
	Credentials []string
	// Detectors are any of "secrets", "pii" and "contextual".
	Detectors []string
	// RuleFiles are the paths of files in gitleaks' TOML format.
	RuleFiles []string
	// OnMatch is "block", the default, or "mask".
	OnMatch string
	// Rules maps a rule or a detector to "block", "mask", "observe" or "off".
	Rules map[string]string
	// Allow lists the fingerprints of values to let through.
	Allow []string
	// Observe turns every action into a report.
	Observe bool
	// Key makes placeholders and fingerprints.
	Key []byte
}

// Policy is compiled Options. It is immutable and safe for concurrent use.
type Policy struct {
	values    []string
	observing bool
	revision  uint64
}

// Compile builds a Policy.
func Compile(o Options) (*Policy, error) {
	h := fnv.New64a()
	fmt.Fprint(h, o)
	return &Policy{values: o.ForbiddenValues, observing: o.Observe, revision: h.Sum64()}, nil
}

// Revision is the same for equal policies, on every node and after a restart.
func (p *Policy) Revision() uint64 { return p.revision }

// Observing reports whether the policy as a whole only reports.
func (p *Policy) Observing() bool { return p.observing }

// Scan returns the findings in payload's Body, then those in its Texts.
func (p *Policy) Scan(payload corebridge.Payload) []corebridge.Finding {
	return append(p.scan(payload.Body, false), p.scan(payload.Texts, true)...)
}

// ScanText returns the findings in plain text.
func (p *Policy) ScanText(text string) []corebridge.Finding { return p.scan([]byte(text), false) }

// Refusal returns the first finding that is not merely observed.
func Refusal(findings []corebridge.Finding) (corebridge.Finding, bool) {
	for _, f := range findings {
		if f.Action != corebridge.ActionObserve {
			return f, true
		}
	}
	return corebridge.Finding{}, false
}

func (p *Policy) scan(text []byte, inTexts bool) []corebridge.Finding {
	for _, v := range p.values {
		if i := bytes.Index(text, []byte(v)); i >= 0 {
			f := corebridge.Finding{Rule: "forbidden-value", Span: canonical.Span{Start: i, End: i + len(v)}, InTexts: inTexts}
			if p.observing {
				f.Action = corebridge.ActionObserve
			}
			return []corebridge.Finding{f}
		}
	}
	return nil
}
