package record

import (
	"cmp"
	"encoding/base64"
	"math"
	"net/http"

	"github.com/pcgateway/pcgateway/internal/core/fault"
)

const defaultLimit = 50

// ErrCursor refuses a cursor that the list did not hand out. Cursors never expire.
var ErrCursor = fault.New(http.StatusBadRequest, "invalid_cursor",
	"the cursor is not from this list; pass next_cursor unchanged, or start again without one")

// Paging asks for one page of a list. With neither field it asks for the whole.
type Paging struct {
	Limit  int     `json:"limit,omitempty" minimum:"1" maximum:"100" doc:"Items on a page: 50 unless given."`
	Cursor *string `json:"cursor,omitempty" maxLength:"4096" doc:"The next_cursor of the page before."`
}

// More ends a page. A reply embeds a pointer to it, which is nil for a whole list.
type More struct {
	NextCursor *string `json:"next_cursor" required:"false"`
}

// Next returns the cursor of the next page, or nil after the last.
func (m *More) Next() *string {
	if m == nil {
		return nil
	}
	return m.NextCursor
}

// Always is p for a list that is never returned whole.
func (p Paging) Always() Paging {
	p.Limit = cmp.Or(p.Limit, defaultLimit)
	return p
}

// Page is the part of a list that follows the item with the key After.
type Page[Key any] struct {
	After Key
	list  string
	size  int
}

type cursor[Key any] struct {
	List  string `json:"list"`
	After Key    `json:"after"`
}

// OpenPage reads the cursor of a list that the given words identify.
func OpenPage[Key any](paging Paging, list ...string) (Page[Key], error) {
	if paging == (Paging{}) {
		return Page[Key]{}, nil
	}
	page := Page[Key]{list: Digest(list)[:8], size: paging.Always().Limit}
	if paging.Cursor != nil {
		var c cursor[Key]
		raw, err := base64.RawURLEncoding.DecodeString(*paging.Cursor)
		if err != nil || Decode(raw, &c) != nil || c.List != page.list {
			return page, ErrCursor
		}
		page.After = c.After
	}
	return page, nil
}

// Fetch is how many items to read: one more than fits tells whether more follow.
func (p Page[Key]) Fetch() int {
	if p.size == 0 {
		return math.MaxInt
	}
	return p.size + 1
}

// Cut trims what was fetched to the page.
func Cut[Item, Key any](page Page[Key], items []Item, key func(Item) Key) ([]Item, *More) {
	switch {
	case page.size == 0:
		return items, nil
	case len(items) <= page.size:
		return items, &More{}
	}
	next := base64.RawURLEncoding.EncodeToString(Encode(cursor[Key]{page.list, key(items[page.size-1])}))
	return items[:page.size], &More{&next}
}
