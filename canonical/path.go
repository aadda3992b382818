package canonical

import "strconv"

// At returns the innermost value, or object key, that covers offset.
func (d *Document) At(offset int) (v Value, isKey bool) {
	return d.descend(offset, func(Value, int) {})
}

// Path describes the place at offset, such as messages[2].content. A key is
// printed only if known accepts it, and as * otherwise: keys are user text.
func (d *Document) Path(offset int, known func(key string) bool) string {
	var path []byte
	d.descend(offset, func(key Value, index int) {
		if !key.Exists() {
			path = append(strconv.AppendInt(append(path, '['), int64(index), 10), ']')
			return
		}
		if len(path) > 0 {
			path = append(path, '.')
		}
		if name := string(key.Text()); known(name) {
			path = append(path, name...)
		} else {
			path = append(path, '*')
		}
	})
	if len(path) == 0 {
		return "$"
	}
	return string(path)
}

// descend walks from the root to offset, reporting each key or index it takes.
func (d *Document) descend(offset int, step func(key Value, index int)) (v Value, isKey bool) {
	place := Span{offset, offset + 1}
walk:
	for v = d.Root(); ; {
		for key, member := range v.Members() {
			if inKey := key.Span().Contains(place); inKey || member.Span().Contains(place) {
				step(key, 0)
				if inKey {
					return key, true
				}
				v = member
				continue walk
			}
		}
		index := 0
		for element := range v.Elements() {
			if element.Span().Contains(place) {
				step(Value{}, index)
				v = element
				continue walk
			}
			index++
		}
		return v, false
	}
}
