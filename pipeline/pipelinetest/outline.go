package pipelinetest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pcgateway/pcgateway/canonical"
	"github.com/pcgateway/pcgateway/pipeline"
)

func readRequest(protocol pipeline.Protocol, body []byte) (*pipeline.Request, error) {
	var doc canonical.Document
	if err := doc.Parse(body); err != nil {
		return nil, fmt.Errorf("%w in %s", err, body)
	}
	request := new(pipeline.Request)
	request.Reset(doc.Root())
	return request, protocol.ReadRequest(request)
}

// history returns the messages that a client makes of a reply's first choice.
func history(protocol pipeline.Protocol, body []byte) (canonical.Value, error) {
	reply := new(pipeline.Reply)
	reply.Reset(body)
	reply.Stream, reply.WantHistory = isStream(body), true
	var doc canonical.Document
	switch err := protocol.ReadReply(reply); {
	case err != nil:
		return canonical.Value{}, err
	case reply.Failure != nil:
		return canonical.Value{}, reply.Failure
	case len(reply.History) == 0 || doc.Parse(reply.History[0]) != nil || doc.Root().Kind() != canonical.Array:
		return canonical.Value{}, errors.New("ReadReply must set History to a JSON array of messages for each choice")
	}
	return doc.Root(), nil
}

func digests(protocol pipeline.Protocol, messages []canonical.Value) (all []canonical.Digest) {
	var form canonical.Form
	for _, message := range messages {
		protocol.Form(&form, message)
		if digest, counts := form.Sum(); counts {
			all = append(all, digest)
		}
	}
	return all
}

// sameAnswer requires that two replies say the same.
func sameAnswer(protocol pipeline.Protocol, a, b []byte) error {
	first, errFirst := history(protocol, a)
	second, errSecond := history(protocol, b)
	if err := errors.Join(errFirst, errSecond); err != nil {
		return err
	}
	if !slices.Equal(digests(protocol, slices.Collect(first.Elements())), digests(protocol, slices.Collect(second.Elements()))) {
		return fmt.Errorf("%q does not say the same as %q", a, b)
	}
	return nil
}

// continues requires that the later request starts with the messages of the
// earlier one, byte for byte, as a provider's prefix cache does.
func continues(protocol pipeline.Protocol, earlier, later []byte) error {
	first, errFirst := readRequest(protocol, earlier)
	second, errSecond := readRequest(protocol, later)
	if err := errors.Join(errFirst, errSecond); err != nil {
		return err
	}
	count := min(len(first.Messages), len(second.Messages))
	if !slices.EqualFunc(first.Messages, second.Messages[:count], func(a, b pipeline.Message) bool { return slices.Equal(a.Value.Raw(), b.Value.Raw()) }) {
		return fmt.Errorf("the provider got %s and then %s", earlier, later)
	}
	return nil
}
