package scope

import (
	"context"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pcgateway/pcgateway/internal/base/yield"
	"github.com/pcgateway/pcgateway/internal/core/record"
)

// Guard knows what must never be stored.
type Guard interface {
	// Admit refuses a field's text, in which JSON escapes stand for their characters.
	Admit(ctx context.Context, field, text string) error
}

// Screen refuses a value that has forbidden text in any field, and names that field.
func Screen[T any](ctx context.Context, guard Guard, value T) error {
	return screen(ctx, guard, "", gjson.ParseBytes(record.Encode(value)))
}

func screen(ctx context.Context, guard Guard, path string, value gjson.Result) (err error) {
	text := value.Str
	switch {
	case strings.HasSuffix(path, ".metadata"):
		// Its keys are the caller's own: a rule needs them as context, and a refusal must not name them.
		text = value.Raw
	case value.Type == gjson.JSON:
		value.ForEach(func(key, member gjson.Result) bool {
			if key.Type == gjson.String {
				err = screen(ctx, guard, path+"."+key.Str, member)
			} else {
				yield.IfDue()
				err = screen(ctx, guard, path+"["+strconv.Itoa(int(key.Num))+"]", member)
			}
			return err == nil
		})
		return err
	}
	return guard.Admit(ctx, strings.TrimPrefix(path, "."), text)
}
