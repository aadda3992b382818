package artifact

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"net/http"

	"github.com/pcgateway/pcgateway/internal/core/access"
	"github.com/pcgateway/pcgateway/internal/core/fault"
	"github.com/pcgateway/pcgateway/internal/core/record"
	"github.com/pcgateway/pcgateway/internal/core/scope"
	"github.com/pcgateway/pcgateway/internal/core/store"
)

var errKeyTaken = fault.New(http.StatusConflict, "artifact_publication_conflict",
	"this idempotency_key already delivered another revision to the target; use a new key")

// PublishRequest delivers one exact revision to another Scope.
type PublishRequest struct {
	Source         Address `json:"source"`
	TargetScopeID  string  `json:"target_scope_id" format:"nonblank" maxLength:"256"`
	IdempotencyKey string  `json:"idempotency_key" format:"nonblank" maxLength:"256"`
}

// Publication ties a copy to its source.
type Publication struct {
	Source        Address `json:"source"`
	Target        Address `json:"target"`
	ContentDigest string  `json:"content_digest"`
}

// Publish copies a revision that the caller may read to a Scope that it may write.
func (s *Service) Publish(ctx context.Context, request PublishRequest) (Publication, error) {
	source, target := request.Source, request.TargetScopeID
	if _, err := s.scopes.Authorize(ctx, access.ScopeReader, source.ScopeID); err != nil {
		return Publication{}, err
	}
	if _, err := s.scopes.Authorize(ctx, access.ScopeWriter, target); err != nil {
		return Publication{}, err
	}
	if source.ScopeID == target {
		return Publication{}, fault.Invalid("target_scope_id", "must differ from the source's Scope")
	}
	key := record.Digest(request.IdempotencyKey)
	return transact(ctx, s.db.Write, func(tx *store.Tx) (p Publication, err error) {
		err = tx.QueryRowContext(ctx, `SELECT body FROM pc_publications WHERE scope_id = ? AND key_digest = ?`, target, key).Scan(record.JSON(&p))
		if err == nil && p.Source != source {
			return p, errKeyTaken
		}
		if !errors.Is(err, sql.ErrNoRows) {
			return p, err
		}
		if p, err = s.deliver(ctx, tx, source, target); err != nil {
			return p, err
		}
		ordinal, err := number(ctx, tx, `SELECT MAX(ordinal) FROM pc_publications WHERE scope_id = ?`, target)
		if err != nil {
			return p, err
		}
		_, err = tx.Exec(ctx, `INSERT INTO pc_publications (scope_id, ordinal, key_digest, source_digest, body) VALUES (?, ?, ?, ?, ?)`,
			target, ordinal+1, key, record.Digest(source), record.JSON(&p))
		return p, err
	})
}

func (s *Service) deliver(ctx context.Context, tx *store.Tx, source Address, target string) (Publication, error) {
	original, err := load[json.RawMessage](ctx, tx, source.ScopeID, source.Artifact)
	if err != nil {
		return Publication{}, err
	}
	if source.Artifact.Family == FamilyMemory {
		return s.deliverMemory(ctx, tx, source, target)
	}
	if err := scope.Screen(s.guard, original); err != nil {
		return Publication{}, err
	}
	original.Origin = cmp.Or(original.Origin, source.ScopeID)
	copied, err := extend(ctx, tx, target, Ref{Family: source.Artifact.Family, ID: record.NewID("pub_", idBits)}, original)
	return Publication{source, Address{target, copied}, record.Digest(original.Content)}, err
}

// deliverMemory adds a revision's active entries to the target's one Memory. It
// makes a revision even if the target knew them all, for the publication to name.
func (s *Service) deliverMemory(ctx context.Context, tx *store.Tx, source Address, target string) (Publication, error) {
	rows, err := entriesAfter(ctx, tx, source.ScopeID, place{AsOf: source.Artifact.Revision}, false, math.MaxInt)
	if err != nil {
		return Publication{}, err
	}
	var content struct {
		Entries []Note `json:"entries"`
	}
	for _, row := range rows {
		content.Entries = append(content.Entries, row.Note)
	}
	if err := scope.Screen(s.guard, content); err != nil {
		return Publication{}, err
	}
	e, err := editMemory(ctx, tx, target)
	if err != nil {
		return Publication{}, err
	}
	for _, note := range content.Entries {
		if _, err := e.add(ctx, note, new("published from "+source.ScopeID)); err != nil {
			return Publication{}, err
		}
	}
	copied, err := extend(ctx, tx, target, e.head, revision[struct{}]{Origin: source.ScopeID})
	return Publication{source, Address{target, copied}, record.Digest(content)}, err
}

// received reports whether a revision was published to a Scope.
func received(ctx context.Context, q store.Querier, scopeID string, source Address) (bool, error) {
	n, err := number(ctx, q, `SELECT 1 FROM pc_publications WHERE scope_id = ? AND source_digest = ? LIMIT 1`, scopeID, record.Digest(source))
	return n == 1, err
}

// ListPublicationsRequest asks what a Scope has received.
type ListPublicationsRequest struct {
	scope.In
	record.Paging
}

// Publications are a page of publications, oldest first.
type Publications struct {
	Items      []Publication `json:"items"`
	NextCursor *string       `json:"next_cursor"`
}

// ListPublications traces each copy in a Scope to its source.
func (s *Service) ListPublications(ctx context.Context, request ListPublicationsRequest) (Publications, error) {
	page, err := record.OpenPage[int64](request.Always(), "publications", request.ScopeID)
	if err != nil {
		return Publications{}, err
	}
	items, more, err := listPage[Publication](ctx, s.db, page, `SELECT ordinal, body FROM pc_publications WHERE scope_id = ?`, request.ScopeID)
	return Publications{items, more.Next()}, err
}
