package scope

import "iter"

// Outline yields the index and depth of each Scope, parents before their
// children. One whose parent is not among them is a root.
func Outline(scopes []Scope) iter.Seq2[int, int] {
	listed := make(map[string]bool, len(scopes))
	for _, s := range scopes {
		listed[s.ID] = true
	}
	children := map[string][]int{}
	for i, s := range scopes {
		parent := ""
		if s.Parent != nil && listed[*s.Parent] {
			parent = *s.Parent
		}
		children[parent] = append(children[parent], i)
	}
	return func(yield func(index, depth int) bool) {
		var walk func(parent string, depth int) bool
		walk = func(parent string, depth int) bool {
			for _, i := range children[parent] {
				if !yield(i, depth) || !walk(scopes[i].ID, depth+1) {
					return false
				}
			}
			return true
		}
		walk("", 0)
	}
}
