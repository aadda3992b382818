package stages

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pcgateway/pcgateway/canonical"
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
	c.event.Observed += len(findings)
	for _, finding := range findings[:min(len(findings), maxLoggedFindings)] {
		c.logFinding("a privacy rule matched and was only observed", slot, finding)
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
	place := c.logFinding("a privacy rule blocked", slot, finding)
	if slot == pipeline.BeforeRelease {
		return at(pipeline.Refuse(pipeline.ResponseBlocked, fmt.Sprintf(
			"The reply matches the privacy rule %s and was withheld. Ask in another way, or have the value added to privacy.allow.",
			finding.Rule)).Because("forbidden_content"), place)
	}
	way := "Remove the value from the history, or set privacy.on_match to mask."
	if finding.Action == corebridge.ActionMask {
		way = "It cannot be masked where it stands, so remove it from the history."
	}
	return at(pipeline.Refuse(pipeline.ContentBlocked, fmt.Sprintf(
		"The request matches the privacy rule %s and was not sent. %s", finding.Rule, way)).Because("forbidden_content"), place)
}

func (c *call) logFinding(message string, slot pipeline.Slot, finding corebridge.Finding) (place string) {
	from := origin{at: finding.Span.Start}
	if finding.InTexts {
		from = c.texts.originOf(finding.Span.Start)
	}
	switch {
	case from.name != "":
		place = from.name
	case slot == pipeline.BeforeRelease:
		place = c.replyPath(from.at)
	default:
		place = c.requestPath(from.at)
	}
	c.gateway.options.Logger.Warn(message, "request_id", c.requestID(), "principal", c.access.Principal,
		"phase", slot.String(), "rule", finding.Rule, "path", place, "fingerprint", finding.Fingerprint)
	return place
}

func (c *call) isField(key string) bool { return slices.Contains(c.wire.Fields, key) }

func (c *call) requestPath(offset int) string { return c.doc.Path(offset, c.isField) }

// replyPath is the JSON path of offset in the reply or, for a stream, in the
// data on its line.
func (c *call) replyPath(offset int) string {
	var doc canonical.Document
	body := c.body.Bytes
	if !c.streamed {
		_ = doc.Parse(body) // what is no JSON has the path $
		return doc.Path(offset, c.isField)
	}
	start := bytes.LastIndexAny(body[:offset], "\r\n") + 1
	line := body[start:]
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		line = line[:end]
	}
	place := fmt.Sprintf("line %d of the stream", bytes.Count(body[:start], []byte("\n"))+1)
	if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && doc.Parse(data) == nil {
		return doc.Path(offset-start-len("data:"), c.isField) + " in " + place
	}
	return place
}
