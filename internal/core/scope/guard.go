package scope

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pcgateway/pcgateway/internal/core/fault"
	"github.com/pcgateway/pcgateway/internal/core/record"
)

// Guard knows what must never be stored.
type Guard interface {
	// Forbidden names a rule that matches text, in which JSON escapes stand for their characters.
	Forbidden(text string) (rule string, found bool)
}

// Screen refuses a value that has forbidden text in any field, and names that field.
func Screen[T any](guard Guard, value T) error {
	return screen(guard, "", gjson.ParseBytes(record.Encode(value)))
}

func screen(guard Guard, path string, value gjson.Result) (err error) {
	text := value.Str
	switch {
	case path == ".metadata":
		// Its keys are the caller's own: a rule needs them as context, and a refusal must not name them.
		text = value.Raw
	case value.Type == gjson.JSON:
		value.ForEach(func(key, member gjson.Result) bool {
			if key.Type == gjson.String {
				err = screen(guard, path+"."+key.Str, member)
			} else {
				err = screen(guard, path+"["+strconv.Itoa(int(key.Num))+"]", member)
			}
			return err == nil
		})
		return err
	}
	if rule, found := guard.Forbidden(text); found {
		return fault.Blocked(rule, strings.TrimPrefix(path, "."))
	}
	return nil
}
