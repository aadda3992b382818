package artifact

import (
	"context"

	"github.com/pcgateway/pcgateway/internal/core/recall"
	"github.com/pcgateway/pcgateway/internal/core/scope"
)

// SearchMode is the one way of searching that needs no model.
const SearchMode = "fts"

// SearchRequest asks for the active entries that bear on a query.
type SearchRequest struct {
	scope.In
	Query string `json:"query" minLength:"1" maxLength:"8192"`
	Limit int    `json:"limit,omitempty" default:"10" minimum:"1" maximum:"50"`
	Mode  string `json:"mode,omitempty" default:"auto" enum:"auto,fts,vector,hybrid"`
}

// Hits are entries, best first.
type Hits struct {
	Memory *Ref    `json:"memory"`
	Mode   *string `json:"mode" enum:"fts"`
	Hits   []Hit   `json:"hits"`
}

// Hit is an entry and how well it matches.
type Hit struct {
	Citation  Citation `json:"citation"`
	Text      string   `json:"text"`
	Score     float64  `json:"score" minimum:"0" maximum:"1"`
	MatchedBy []string `json:"matched_by" enum:"fts"`
}

// Search ranks a Scope's own Memory by an index that a Service feeds.
func Search(ctx context.Context, index *recall.Index, request SearchRequest) (Hits, error) {
	if request.Mode == "vector" || request.Mode == "hybrid" {
		return Hits{}, unsupported(request.Mode, "this mode needs an embedding model; use auto or fts")
	}
	found, err := index.Search(ctx, request.ScopeID, request.Query, request.Limit)
	if err != nil || found.MemoryRevision == 0 {
		return Hits{}, err
	}
	memory := memoryRef(found.MemoryRevision)
	hits := make([]Hit, len(found.Hits))
	for i, hit := range found.Hits {
		hits[i] = Hit{Citation{memory, hit.ID, hit.Version}, hit.Text, hit.Score, []string{SearchMode}}
	}
	return Hits{&memory, new(SearchMode), hits}, nil
}
