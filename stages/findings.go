package stages

import (
	"context"
	"fmt"
	"time"

	"github.com/pcgateway/pcgateway/corebridge"
	"github.com/pcgateway/pcgateway/pipeline"
)

// maxLoggedFindings bounds the lines that one check writes. The event counts all.
const maxLoggedFindings = 100

// check asks the core about body as it stands.
func (c *call) check(ctx context.Context, phase corebridge.Phase, body []byte, content *pipeline.Inspection, headers []pipeline.Header) (corebridge.Decision, error) {
	decision, err := c.gateway.options.Core.Check(ctx, corebridge.CheckRequest{
		Caller: c.caller, Phase: phase, RequestID: c.event.RequestID, Profile: c.route.Alias,
		Payload: corebridge.Payload{Body: body, Opaque: c.skip(content), Texts: c.texts.collect(content, headers)},
		Blocks:  c.blocks, Renew: c.session, Sent: c.approval,
	})
	if err != nil {
		return corebridge.Decision{}, err
	}
	c.event.Partial = c.event.Partial || decision.Observing
	if a := &decision.Approval; decision.Verdict == corebridge.Allow && (a.Phase != phase || a.RequestID != c.event.RequestID ||
		a.Principal != c.access.Principal || a.Profile != c.route.Alias || a.Size != len(body) || !time.Now().Before(a.ValidUntil)) {
		return corebridge.Decision{}, pipeline.Refuse(pipeline.CoreUnavailable,
			"The core's approval was expired or not for this call, so the call was stopped.").Because("approval_invalid")
	}
	return decision, nil
}

// report logs the matches that were let through.
func (c *call) report(slot pipeline.Slot, findings []corebridge.Finding) {
	if len(findings) > 0 {
		c.event.Observed += len(findings)
		c.logFindings("a privacy rule matched and was only observed", slot, findings[:min(len(findings), maxLoggedFindings)]...)
	}
}

// denial explains a decision that is not Allow.
func (c *call) denial(slot pipeline.Slot, decision corebridge.Decision) *pipeline.Refusal {
	for _, finding := range decision.Findings {
		if finding.Action != corebridge.ActionObserve {
			return c.block(slot, finding)
		}
	}
	return errWithdrawn
}

// block refuses for a finding. It says where, never what.
func (c *call) block(slot pipeline.Slot, finding corebridge.Finding) *pipeline.Refusal {
	c.event.Rule = finding.Rule
	place := c.logFindings("a privacy rule blocked", slot, finding)
	if slot == pipeline.BeforeRelease {
		return at(pipeline.Refuse(pipeline.ResponseBlocked, fmt.Sprintf(
			"The reply matches the privacy rule %s and was withheld. Ask in another way, or have the value added to privacy.allow.",
			finding.Rule)).Because("forbidden_content"), place)
	}
	way := "Remove the value from the history, or set privacy.on_match, or this rule in privacy.rules, to mask."
	if finding.Action == corebridge.ActionMask {
		way = "It cannot be masked where it stands, so remove it from the history."
	}
	return at(pipeline.Refuse(pipeline.ContentBlocked, fmt.Sprintf(
		"The request matches the privacy rule %s and was not sent. %s", finding.Rule, way)).Because("forbidden_content"), place)
}

// logFindings returns the place of the last.
func (c *call) logFindings(message string, slot pipeline.Slot, findings ...corebridge.Finding) (place string) {
	path := c.requestPath
	if slot == pipeline.BeforeRelease {
		path = c.replyPaths()
	}
	for _, finding := range findings {
		from := origin{at: finding.Span.Start}
		if finding.InTexts {
			from = c.texts.originOf(finding.Span.Start)
		}
		if place = from.name; place == "" {
			place = path(from.at)
		}
		c.gateway.options.Logger.Warn(message, "request_id", c.requestID(), "principal", c.access.Principal,
			"phase", slot.String(), "rule", finding.Rule, "path", place, "fingerprint", finding.Fingerprint)
	}
	return place
}
