package artifact

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/pcgateway/pcgateway/internal/base/yield"
	"github.com/pcgateway/pcgateway/internal/core/fault"
	"github.com/pcgateway/pcgateway/internal/core/record"
	"github.com/pcgateway/pcgateway/internal/core/scope"
	"github.com/pcgateway/pcgateway/internal/core/store"
)

var errInactive = fault.New(http.StatusConflict, "memory_entry_inactive", "the entry is retired; remember the text as a new one")

// edit collects the changes that make a Memory's next revision.
type edit struct {
	tx      *store.Tx
	scopeID string
	head    Ref
	changes int64
}

func editMemory(ctx context.Context, tx *store.Tx, scopeID string) (*edit, error) {
	head, err := memoryHead(ctx, tx, scopeID)
	return &edit{tx: tx, scopeID: scopeID, head: head}, err
}

// add makes c a new entry, unless an active one says the same.
func (e *edit) add(ctx context.Context, c change) (*change, error) {
	known, err := number(ctx, e.tx, `SELECT 1 FROM pc_memory WHERE scope_id = ? AND active_digest = ? LIMIT 1`, e.scopeID, c.digest())
	if known == 1 || err != nil {
		return nil, err
	}
	if c.entryID, err = newEntryID(ctx, e.tx, e.scopeID); err != nil {
		return nil, err
	}
	c.op, c.version, c.versionID = opAdd, 1, newVersionID()
	return &c, e.put(ctx, &c)
}

func newVersionID() string { return record.NewID("ver_", idBits) }

func (e *edit) put(ctx context.Context, c *change) error {
	e.changes++
	c.revision, c.ordinal, c.Authorship = e.head.Revision+1, e.changes, authorship(ctx)
	if c.op != opAdd {
		if _, err := e.tx.Exec(ctx, `UPDATE pc_memory SET replaced = ?, active_digest = NULL WHERE scope_id = ? AND entry_id = ? AND replaced = ?`,
			c.revision, e.scopeID, c.entryID, int64(never)); err != nil {
			return err
		}
	}
	_, err := e.tx.Exec(ctx, `INSERT INTO pc_memory
		(scope_id, revision, ordinal, replaced, op, entry_id, version, version_id, previous_id, kind, content, reason, active_digest,
		author, via, written_at, evidence, erased)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, CASE WHEN ? THEN ? END, ?, ?, ?, NULLIF(?, '[]'), ?)`,
		e.scopeID, c.revision, c.ordinal, int64(never), c.op, c.entryID, c.version, c.versionID, c.previousID,
		c.Kind, c.Text, c.reason, c.active(), c.digest(), c.Author, c.Via, c.WrittenAt.UnixMilli(), record.JSON(&c.evidence), c.erased)
	return err
}

// commit returns the head, which is a new revision if anything changed.
func (e *edit) commit(ctx context.Context) (Ref, error) {
	if e.changes == 0 {
		return e.head, nil
	}
	return extend(ctx, e.tx, e.scopeID, e.head, revision[struct{}]{})
}

// Written is the Memory's head after a write, and the entry that the write concerned.
type Written struct {
	Memory Ref    `json:"memory"`
	Entry  *Entry `json:"entry"`
}

// writeEntry makes a revision of what fn does to one entry.
func (s *Service) writeEntry(ctx context.Context, scopeID string, fn func(*edit) (*change, error)) (Written, error) {
	return transact(ctx, s.db.Write, func(tx *store.Tx) (written Written, err error) {
		e, err := editMemory(ctx, tx, scopeID)
		if err != nil {
			return written, err
		}
		c, err := fn(e)
		if err != nil {
			return written, err
		}
		if written.Memory, err = e.commit(ctx); c != nil {
			written.Entry = new(c.entry(written.Memory))
		}
		return written, err
	})
}

// Why is the optional reason for a change of the Memory.
type Why struct {
	Reason *string `json:"reason,omitempty" maxLength:"512"`
}

// Remark is a note and the reason for it.
type Remark struct {
	Note
	Why
}

func (s *Service) admit(ctx context.Context, remark *Remark) error {
	if err := remark.normalize("text"); err != nil {
		return err
	}
	return scope.Screen(ctx, s.guard, remark)
}

// RememberRequest adds an entry.
type RememberRequest struct {
	scope.In
	Remark
	ExpectedRevision *int64 `json:"expected_revision,omitempty" minimum:"1" doc:"Refuse unless this is the Memory's head."`
}

// Remember adds an entry. One that is already active changes nothing, and is not returned.
func (s *Service) Remember(ctx context.Context, request RememberRequest) (Written, error) {
	if err := s.admit(ctx, &request.Remark); err != nil {
		return Written{}, err
	}
	return s.writeEntry(ctx, request.ScopeID, func(e *edit) (*change, error) {
		if expected := request.ExpectedRevision; expected != nil && *expected != e.head.Revision {
			return nil, errStale
		}
		return e.add(ctx, change{Note: request.Note, reason: request.Reason})
	})
}

// EntryRequest names an entry, by one of its two fields.
type EntryRequest struct {
	scope.In
	Citation Citation `json:"citation,omitzero"`
	Entry    string   `json:"entry,omitempty" format:"nonblank" maxLength:"128" doc:"The entry's handle or id, for its latest version."`
}

// find returns the row that r names, and the revision of the Memory as of which it does.
func (r *EntryRequest) find(ctx context.Context, q store.Querier, head Ref) (change, Ref, error) {
	if (r.Entry == "") == (r.Citation == Citation{}) {
		return change{}, head, fault.Invalid("citation", "or entry is required, and not both")
	}
	if r.Entry != "" {
		c, err := named(ctx, q, r.ScopeID, r.Entry)
		return c, head, err
	}
	c, err := cited(ctx, q, r.ScopeID, r.Citation)
	return c, r.Citation.Memory, err
}

// amend lets fn turn an entry as the head has it into its next row. If fn sets
// no operation, nothing changes.
func (s *Service) amend(ctx context.Context, request EntryRequest, fn func(*change) (op string, err error)) (Written, error) {
	return s.writeEntry(ctx, request.ScopeID, func(e *edit) (*change, error) {
		switch ref := request.Citation.Memory; {
		case ref == Ref{}:
		case e.head.Revision == 0 || ref != memoryRef(ref.Revision):
			return nil, errNoArtifact
		case ref != e.head:
			return nil, errStale
		}
		c, _, err := request.find(ctx, e.tx, e.head)
		if err != nil {
			return nil, err
		}
		previous := c.versionID
		op, err := fn(&c)
		if op == "" {
			return &c, err
		}
		c.op, c.previousID = op, &previous
		return &c, e.put(ctx, &c)
	})
}

// ReviseRequest replaces what an entry says.
type ReviseRequest struct {
	EntryRequest
	Remark
}

// Revise gives an active entry a new version. One that is named by its handle keeps its kind, unless another is given.
func (s *Service) Revise(ctx context.Context, request ReviseRequest) (Written, error) {
	if request.Kind == "" && request.Entry == "" {
		return Written{}, fault.Invalid("kind", "is required with a citation")
	}
	if err := s.admit(ctx, &request.Remark); err != nil {
		return Written{}, err
	}
	return s.amend(ctx, request.EntryRequest, func(c *change) (string, error) {
		note := Note{cmp.Or(request.Kind, c.Kind), request.Text}
		switch {
		case !c.active():
			return "", errInactive
		case c.Note == note:
			return "", nil
		}
		c.revise(note, request.Reason, nil)
		return opRevise, nil
	})
}

// RetireRequest takes an entry out of recall.
type RetireRequest struct {
	EntryRequest
	Why
}

// Retire makes an entry inactive. Earlier revisions still have it.
func (s *Service) Retire(ctx context.Context, request RetireRequest) (Written, error) {
	if err := scope.Screen(ctx, s.guard, request.Why); err != nil {
		return Written{}, err
	}
	return s.amend(ctx, request.EntryRequest, func(c *change) (string, error) {
		if !c.active() {
			return "", nil
		}
		c.reason = request.Reason
		return opDeactivate, nil
	})
}

// ImportRequest adds many entries at once.
type ImportRequest struct {
	scope.In
	Entries []Remark `json:"entries" minItems:"1" maxItems:"1000"`
}

// Imported counts the entries that were not active already.
type Imported struct {
	Memory Ref   `json:"memory"`
	Added  int64 `json:"added"`
}

// Import adds entries as one revision: all of them or none.
func (s *Service) Import(ctx context.Context, request ImportRequest) (Imported, error) {
	for i := range request.Entries {
		yield.IfDue()
		if err := request.Entries[i].normalize(fmt.Sprintf("entries[%d].text", i)); err != nil {
			return Imported{}, err
		}
	}
	if err := scope.Screen(ctx, s.guard, request); err != nil {
		return Imported{}, err
	}
	var imported Imported
	err := s.db.WriteAhead(ctx, func(tx *store.Tx) error {
		e, err := editMemory(ctx, tx, request.ScopeID)
		if err != nil {
			return err
		}
		for _, remark := range request.Entries {
			yield.IfDue()
			if _, err := e.add(ctx, change{Note: remark.Note, reason: remark.Reason}); err != nil {
				return err
			}
		}
		imported.Memory, err = e.commit(ctx)
		imported.Added = e.changes
		return err
	}, func() {
		if s.OnImport != nil && imported.Added > 0 {
			s.OnImport(ctx, request.ScopeID, imported.Memory.Revision)
		}
	})
	return imported, err
}
