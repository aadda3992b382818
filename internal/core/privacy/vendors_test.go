package privacy

import (
	"fmt"
	"strings"
	"testing"
)

// The forms are written apart from the rules, and favour the awkward tokens.
func TestFindsVendorsTokens(t *testing.T) {
	t.Parallel()
	random := seeded(13)
	for _, c := range [][2]string{
		{"gateway-credential", `pcg_[A-Z2-7]{26}`},
		{"openai-api-key", `sk-proj-[\w-]{74}T3BlbkFJ[\w-]{73}-`},
		{"anthropic-api-key", `sk-ant-api03-[\w-]{93}AA`},
		{"sk-api-key", `sk-proj-([a-z]{3}[A-Z]{3}\d[_-]){6}[a-z]`},
		{"sk-api-key", `sk-or-v1-[a-f0-9]{64}`},
		{"aws-access-token", `AKIA[A-Z]{12}[0189]{4}`},
		{"huggingface-access-token", `hf_[A-Za-z]{33}\d`},
		{"vault-service-token", `hvs\.CAESI[A-Za-z]{90}`},
		{"github-pat", `ghp_abcdefghij[A-Za-z0-9]{26}`},
		{"groq-api-key", `gsk_[A-Za-z0-9]{52}`},
		{"xai-api-key", `xai-[A-Za-z0-9]{80}`},
		{"nvidia-api-key", `nvapi-[\w-]{64}`},
		{"replicate-api-token", `r8_[A-Za-z0-9]{37}`},
		{"google-oauth-client-secret", `GOCSPX-[\w-]{28}`},
		{"google-oauth-access-token", `ya29\.a0[\w-]{150}`},
		{"tencent-cloud-secret-id", `AKID[A-Za-z0-9]{32}`},
		{"docker-access-token", `dckr_pat_[\w-]{27}`},
		{"supabase-access-token", `sbp_[a-f0-9]{40}`},
		{"webhook-signing-secret", `whsec_[A-Za-z0-9]{32}`},
	} {
		formats := []string{"TOKEN=%s", "use %s.", `"%s",`, "密钥%s请"}
		if strings.HasPrefix(c[1], "sk-") {
			formats = append(formats, "https://host/%s/models")
		}
		for _, format := range formats {
			token := generate(random, mustParse(t, c[1]))
			body := nest(fmt.Sprintf(format, token), quote)
			if got := found(body, scanBody(defaultPolicy(), body)); got != c[0]+"="+token {
				t.Errorf("%s: got %q, want %s", body, got, c[0])
			}
		}
	}
}
