package credential

import (
	"math/rand/v2"
	"slices"
	"testing"
)

var (
	someNames = []string{
		"key", "Key", "keys", "api_key", "apiKey", "API Key", "--api-key", "ssh-key", "name: API_KEY", "psk", "salt",
		"token", "TOKEN", "tokens", "access_token", "X-Auth-Token", "pass", "password", "passphrase", "passwd", "senha", "secret",
		"auth", "authkey", "authtok", "authToken", "authHeader", "authenticate", "authentication", "Authorization",
		"Cookie", "cookies", "Set-Cookie", "cookie_secret", "CookieKey", "login", "root", "admin", "credentials", "mnemonic",
		"mysql -u root -p", "mysql -uroot -p", "redis-cli -a", "sshpass -p", "curl -u ann", "--user", "echo", "net user ann",
		"connect", "new PDO", "simple_bind_s", "IDENTIFIED BY", "postgres://ann", "https://a|b", "db_pass",
	}
	someLinks = []string{
		"=", " = ", ":", ": ", " := ", " ?= ", " => ", " <- ", " || ", " or ", " ", " - ", ", ", "/", ">", " 7 ",
		`":`, `": `, `", `, `"] = `, "[0] = ", "(", `("ann", `, ` ("ann", `, ` = ("ann", `,
		" is ", " was ", " for it is ", ": Bearer ", ": Basic ", ": token ", ": Splunk ", `: "Token `,
		" string = ", ": str = ", " as string = ", " = []byte(", ` = String("`, ` = str("`,
		"s: ", "_2=", "Value = ", ".value = ", ".Value = ", ".Text: ",
		" { value: ", `\n  value: `, `\n\tvalue = `, `:\n  `, `:\n\t`, `\n\t\tvalue = `, `:\n\t\t`, ` =\n\t\t\t`, ".Set(",
	}
	someValues = []string{
		"vK7qTz2mXw9RbN4c", "sunshine", "Summer2024!", "3f9a1c77d0be4a52b6e8", "hunter2", "k9(Lm2!x;Qv7", "correct horse battery", "sid=a81Kq0Zp37LmXw2e",
		"abc.9xKq72Lm0Zp", "*Xk29fLq0p", "&Xk29fLq0p", "Secret,2024", "ann:vK7qTz2mXw9RbN4c", "qzkvhwxjpmfdytgb", "mySecretValue", "1234 abcd",
		"Winter. Is 9 coming",
	}
	someEnds = []string{"\n", `\n`, " ", ";", ",", ")", "@db/shop", " | docker login --password-stdin"}
)

func TestNoUsualWayOfGivingAValueIsADeadEnd(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(of ...string) string { return of[random.IntN(len(of))] }
	var r Reader
	var dropped, found int
	for range 300_000 {
		quote := pick("", "", `"`, `'`, `\"`)
		text := []byte(pick(someNames...) + pick(someLinks...) + quote + pick(someValues...) + quote + pick(someEnds...) + "and the rest of the text")
		r.Reset(text)
		r.Read(func() {})
		got := slices.Clone(r.Matches())

		r.Reset(text)
		cues := r.appendCues(nil, 0)
		for _, at := range cues {
			r.readCue(at)
		}
		for _, want := range r.Matches() {
			if found++; !slices.ContainsFunc(got, func(m Match) bool { return m.Span == want.Span }) {
				t.Errorf("%q: %q is found only without the automaton", text, want.Value)
			}
		}
		dropped += len(cues) - len(glance().keepOpen(cues, text))
	}
	if dropped < 1000 || found < 1000 {
		t.Errorf("the texts have only %d dead ends and %d secrets", dropped, found)
	}
}
