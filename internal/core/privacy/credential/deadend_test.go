package credential

import (
	"math/rand/v2"
	"slices"
	"testing"
)

var (
	someNames = []string{
		"key", "Key", "api_key", "apiKey", "token", "TOKEN", "access_token", "psk", "salt", "pass", "password", "passphrase", "passwd", "secret",
		"auth", "Authorization", "authToken", "Cookie", "cookies", "login", "root", "credentials", "mysql -u root -p", "curl -u ann", "echo",
		"connect", "IDENTIFIED BY", "postgres://ann", "net user ann", "--user", "mnemonic", "authentication", "authenticate", "authkey", "new PDO", "authtok", "authHeader", "cookie_secret", "CookieKey",
		"ssh-key", "API Key", "keys", "tokens", "senha", "mysql -uroot -p", "redis-cli -a", "sshpass -p", "admin", "simple_bind_s", "Set-Cookie",
	}
	someLinks = []string{
		"=", " = ", ":", ": ", " := ", " => ", " ", `":`, `": `, `"] = `, "[0] = ", "(", `("ann", `, ", ", " is ", " string = ", ": str = ",
		": Bearer ", ": Basic ", ".value = ", ".Value = ", ".Text: ", "Value = ", "_2=", " ?= ", " || ", " <- ", " or ", " as string = ", " was ", " for it is ", `", `, "/", "s: ", `:\n  `, ">",
	}
	someValues = []string{
		"vK7qTz2mXw9RbN4c", "sunshine", "Summer2024!", "3f9a1c77d0be4a52b6e8", "hunter2", "k9(Lm2!x;Qv7", "correct horse battery", "sid=a81Kq0Zp37LmXw2e",
		"abc.9xKq72Lm0Zp", "*Xk29fLq0p", "&Xk29fLq0p", "Secret,2024", "ann:vK7qTz2mXw9RbN4c", "qzkvhwxjpmfdytgb",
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
