package artifact

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
)

// Ref names one revision within a Scope.
type Ref struct {
	Family   string `json:"family" format:"id"`
	ID       string `json:"artifact_id" format:"id"`
	Revision int64  `json:"revision" minimum:"1" doc:"An exact revision, never latest."`
}

// Address names one revision in any Scope.
type Address struct {
	ScopeID  string `json:"scope_id" format:"nonblank" maxLength:"256"`
	Artifact Ref    `json:"artifact"`
}

// ParseRef reads what String writes.
func ParseRef(text string) (Ref, error) {
	name, number, _ := strings.Cut(strings.TrimSpace(text), "@")
	revision, err := strconv.ParseInt(number, 10, 64)
	if err != nil || revision < 1 {
		return Ref{}, errors.New("name an exact revision, never latest: memory@3, handoff@1 or experience/ID@2")
	}
	family, id, _ := strings.Cut(name, "/")
	family = strings.ToLower(family)
	return Ref{family, cmp.Or(id, family), revision}, nil
}

// String returns FAMILY/ID@REVISION, without the id if that is the family's name.
func (r Ref) String() string {
	name := r.Family
	if r.ID != r.Family {
		name += "/" + r.ID
	}
	return name + "@" + strconv.FormatInt(r.Revision, 10)
}

// orNil returns nil for the head of an artifact that does not exist.
func (r Ref) orNil() *Ref {
	if r.Revision == 0 {
		return nil
	}
	return &r
}

func orZero(ref *Ref) Ref {
	if ref == nil {
		return Ref{}
	}
	return *ref
}
