package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/pcgateway/pcgateway/internal/command/memoryfile"
	"github.com/pcgateway/pcgateway/internal/core/artifact"
	"github.com/pcgateway/pcgateway/internal/core/fault"
	"github.com/pcgateway/pcgateway/internal/core/scope"
)

// ImportMemory remembers a file's entries, a batch at a time. After a failure
// it may simply be called again, since a known entry is not added twice.
func (c *Client) ImportMemory(ctx context.Context, in scope.In, entries []memoryfile.Entry) (total artifact.Imported, err error) {
	const maxBytes = 512 << 10
	maxEntries := 1000
	if len(entries) > maxEntries {
		// It cannot be one revision anyway, and the calls' flushes wait behind each batch's pages.
		maxEntries = 100
	}
	for len(entries) > 0 {
		request, size := artifact.ImportRequest{In: in}, 0
		for _, entry := range entries[:min(maxEntries, len(entries))] {
			request.Entries = append(request.Entries, entry.Remark)
			size += len(entry.Text)
			if size > maxBytes {
				break
			}
		}
		imported, err := Call[artifact.Imported](ctx, c, "POST /v1/memory/import", request)
		if err != nil {
			return total, fmt.Errorf("%w (%d entries were added before that)", atLine(err, entries), total.Added)
		}
		total, entries = artifact.Imported{Memory: imported.Memory, Added: total.Added + imported.Added}, entries[len(request.Entries):]
	}
	return total, nil
}

// atLine adds the file's line to a refusal of one entry.
func atLine(err error, batch []memoryfile.Entry) error {
	var i uint
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Details != nil {
		if _, scanErr := fmt.Sscanf(refusal.Details.Field, "entries[%d]", &i); scanErr == nil && i < uint(len(batch)) {
			return fmt.Errorf("line %d: %w", batch[i].Line, err)
		}
	}
	return err
}
