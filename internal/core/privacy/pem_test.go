package privacy

import (
	"fmt"
	"strings"
	"testing"
)

func TestMasksAllOfAKeyWhateverSurroundsItsLines(t *testing.T) {
	t.Parallel()
	header, body, footer := privateKey(16, 25)
	_, certificate, _ := privateKey(17, 1)
	after := "\nroot: /Users/ann/Documents/Projects/backend/config\nsha512-" + randomText(seeded(18), alphanumeric, 86) + "==\ncommit " + randomText(seeded(16), "0123456789abcdef", 40) + "\n-----BEGIN CERTIFICATE-----\n" + certificate[0]
	for _, format := range []string{
		"%s\n", "%s\r\n", "%s ", `%s\n`, "%s<br>", strings.Repeat(" ", 60) + "%s\n", "keys/id_rsa:2:%s\n", "tty=false | %s\n",
		"/Users/ann/Documents/Projects/backend/keys/id:%s\n", "2026-10-01T10:00:00Z %s\n", "echo \"%s\" >> key.pem\n", "sb.append(\"%s\");\n", `{"stream":"stdout","log":"%s\n"}` + "\n",
	} {
		for _, lines := range [][]string{append(body[:24:24], body[24][:22]+"==", footer), body[:10]} {
			var b strings.Builder
			for _, line := range append([]string{header}, lines...) {
				fmt.Fprintf(&b, format, line)
			}
			text := b.String() + after
			end := strings.LastIndex(text, lines[len(lines)-1]) + len(lines[len(lines)-1])
			before, _, _ := strings.Cut(text, header)
			plain := defaultPolicy().ScanText(header + "\n" + strings.Join(lines, "\n"))
			layers := []func(string) string{quote, quoters["php"]}
			for depth := range len(layers) + 1 {
				nested := nest(text, layers[:depth]...)
				findings := defaultPolicy().ScanText(nested)
				if len(findings) != 1 {
					t.Fatalf("%q: found %s", format, found(nested, findings))
				}
				got, err := unnest(masked(nested, findings), depth)
				if want := before + plain[0].Placeholder + text[end:]; err != nil || got != want {
					t.Errorf("%q with %d lines at depth %d: masked, it reads %q, %v", format, len(lines), depth, got, err)
				}
			}
		}
	}
}
