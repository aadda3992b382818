// Package artifact keeps what a Scope owns: Sources, and the immutable
// revisions of memory, handoff, experience and skill.
//
// An operation whose request embeds scope.In trusts its caller to have
// authorised that Scope. The others authorise the Scopes that they touch.
package artifact

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"time"

	"github.com/pcgateway/pcgateway/internal/core/fault"
	"github.com/pcgateway/pcgateway/internal/core/record"
	"github.com/pcgateway/pcgateway/internal/core/scope"
	"github.com/pcgateway/pcgateway/internal/core/store"
)

// The families. A Scope's own Memory and Handoff have their family's name as id.
const (
	FamilyMemory     = "memory"
	FamilyExperience = "experience"
	FamilySkill      = "skill"
	FamilyHandoff    = "handoff"
)

// idBits keeps ids short, since citations are paid for in every prompt. An id
// need only be unique within its Scope.
const idBits = 64

var (
	errNoArtifact = fault.New(http.StatusNotFound, "artifact_not_found", "the Scope has no such artifact revision")
	errStale      = fault.New(http.StatusConflict, "revision_conflict",
		"that revision is no longer the head; read the current one and repeat the change")
)

// Provenance is what a revision was made from.
type Provenance struct {
	SourceRefs   []SourceRef `json:"source_refs" maxItems:"32"`
	ArtifactRefs []Ref       `json:"artifact_refs" maxItems:"32"`
}

// revision is the stored form of a revision of any family. A Memory's content
// is in pc_memory instead.
type revision[Content any] struct {
	Content Content `json:"content"`
	Provenance
	Entries []Citation `json:"memory_citations,omitempty"`
	// Origin is, for a published copy, the Scope in which its references resolve.
	Origin string `json:"origin,omitempty"`
	// CommittedAt is set for a Handoff, unless an earlier release stored it.
	CommittedAt *time.Time `json:"committed_at,omitempty"`
	// Retired is set only for an experience.
	Retired *Retirement `json:"retired,omitempty"`
}

// Service is the artifacts of one database. It is safe for concurrent use.
type Service struct {
	// ReviewRequired, if set, reports whether a writer needs the role scope.reviewer to decide on a candidate.
	ReviewRequired func() bool
	// OnImport, if set, hears of a Memory's new revision before anybody else.
	OnImport func(ctx context.Context, scopeID string, revision int64)

	db     *store.DB
	scopes *scope.Service
	guard  scope.Guard
}

// New returns a Service that stores nothing which guard forbids.
func New(db *store.DB, scopes *scope.Service, guard scope.Guard) *Service {
	return &Service{db: db, scopes: scopes, guard: guard}
}

// transact runs fn in db.Read or db.Write and returns its result.
func transact[T any](ctx context.Context, in func(context.Context, func(*store.Tx) error) error, fn func(*store.Tx) (T, error)) (result T, err error) {
	err = in(ctx, func(tx *store.Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}

// orElse replaces the error of a query that found no row.
func orElse(err, missing error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return missing
	}
	return err
}

// number runs a query for one integer, which is 0 if there is no row or a null.
func number(ctx context.Context, q store.Querier, query string, args ...any) (int64, error) {
	var n sql.NullInt64
	err := q.QueryRowContext(ctx, query, args...).Scan(&n)
	return n.Int64, orElse(err, nil)
}

// head returns an artifact's latest revision, which is 0 before the first.
func head(ctx context.Context, q store.Querier, scopeID, family, id string) (Ref, error) {
	n, err := number(ctx, q, `SELECT MAX(revision) FROM pc_artifacts WHERE scope_id = ? AND family = ? AND artifact_id = ?`, scopeID, family, id)
	return Ref{family, id, n}, err
}

const fromRevision = ` FROM pc_artifacts WHERE scope_id = ? AND family = ? AND artifact_id = ? AND revision = ?`

func exists(ctx context.Context, q store.Querier, scopeID string, ref Ref) (bool, error) {
	n, err := number(ctx, q, `SELECT 1`+fromRevision, scopeID, ref.Family, ref.ID, ref.Revision)
	return n == 1, err
}

func load[Content any](ctx context.Context, q store.Querier, scopeID string, ref Ref) (r revision[Content], err error) {
	err = q.QueryRowContext(ctx, `SELECT body`+fromRevision, scopeID, ref.Family, ref.ID, ref.Revision).Scan(record.JSON(&r))
	return r, orElse(err, errNoArtifact)
}

// lastOrdinal counts the revisions of a family in a Scope.
func lastOrdinal(ctx context.Context, q store.Querier, scopeID, family string) (int64, error) {
	return number(ctx, q, `SELECT MAX(ordinal) FROM pc_artifacts WHERE scope_id = ? AND family = ?`, scopeID, family)
}

// extend stores the revision that follows a head.
func extend[Content any](ctx context.Context, tx *store.Tx, scopeID string, head Ref, r revision[Content]) (Ref, error) {
	ordinal, err := lastOrdinal(ctx, tx, scopeID, head.Family)
	if err != nil {
		return Ref{}, err
	}
	head.Revision++
	_, err = tx.Exec(ctx, `INSERT INTO pc_artifacts (scope_id, family, artifact_id, revision, ordinal, body) VALUES (?, ?, ?, ?, ?, ?)`,
		scopeID, head.Family, head.ID, head.Revision, ordinal+1, record.JSON(&r))
	return head, err
}

// numbered is a stored record and its place in its Scope's list.
type numbered[T any] struct {
	ordinal int64
	body    T
}

// listPage pages a table that has an ordinal and a body. Its query ends in a WHERE clause.
func listPage[T any](ctx context.Context, q store.Querier, page record.Page[int64], query string, args ...any) ([]T, *record.More, error) {
	found, err := store.All(ctx, q, func(rows *sql.Rows, n *numbered[T]) error { return rows.Scan(&n.ordinal, record.JSON(&n.body)) },
		query+` AND ordinal > ? ORDER BY ordinal LIMIT ?`, append(args, page.After, page.Fetch())...)
	found, more := record.Cut(page, found, func(n numbered[T]) int64 { return n.ordinal })
	items := make([]T, len(found))
	for i, n := range found {
		items[i] = n.body
	}
	return items, more, err
}
