package access_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/pcgateway/pcgateway/internal/core/access"
)

func account(id, token string) access.Account {
	return access.Account{Principal: access.Principal{ID: id}, Token: access.DigestOf(token)}
}

func TestNoRoleImpliesAnother(t *testing.T) {
	for name := range strings.SplitSeq(access.EveryRole.String(), ", ") {
		role, err := access.ParseRoles(name)
		if err != nil {
			t.Fatal(err)
		}
		p := access.Owner("home")
		p.Roles = role
		got := [...]bool{p.MayRead("home"), p.Has(access.ScopeWriter), p.MayUse("m"), p.Has(access.MetricsReader), p.Has(access.ServerAdmin)}
		want := [...]bool{name == "scope.reader", name == "scope.writer", name == "gateway.user", name == "metrics.reader", name == "server.admin"}
		if got != want {
			t.Errorf("%s permits %v, want %v", name, got, want)
		}
	}
	if _, err := access.ParseRoles("scope.read"); err == nil || !strings.Contains(err.Error(), "scope.reader") {
		t.Errorf("an unknown role gives %v, want the list of roles", err)
	}
}

func TestAPrincipalNamesOnlyItsOwnScopesAndProfiles(t *testing.T) {
	p := access.Principal{Roles: access.EveryRole, ScopeID: "home", Scopes: []string{"team"}, Profiles: []string{"small"}}
	for scope, want := range map[string]bool{"home": true, "team": true, "other": false, "": false, access.All: false} {
		if got := p.MayName(scope); got != want {
			t.Errorf("MayName(%q) = %v", scope, got)
		}
	}
	if !p.MayUse("small") || p.MayUse("large") {
		t.Error("MayUse does not follow Profiles")
	}
	if nobody := access.FromContext(t.Context()); nobody.MayName("") || nobody.Roles != 0 {
		t.Error("a context without a caller grants something")
	}
}

func TestABadSetOfAccountsKeepsTheOld(t *testing.T) {
	var directory access.Directory
	if err := directory.Replace(account("a", "one")); err != nil {
		t.Fatal(err)
	}
	for name, accounts := range map[string][]access.Account{
		"same id":     {account("b", "two"), account("b", "three")},
		"same token":  {account("b", "two"), account("c", "two")},
		"empty token": {account("b", "two"), account("c", "")},
		"no id":       {account("", "two")},
	} {
		if directory.Replace(accounts...) == nil {
			t.Errorf("%s: accepted", name)
		}
		if directory.Authenticate([]byte("one")) == nil || directory.Authenticate([]byte("two")) != nil {
			t.Errorf("%s: the directory changed", name)
		}
	}
}

func TestAuthenticateByDigestWithoutAllocating(t *testing.T) {
	want := access.DigestOf("one")
	digest, err := access.ParseDigest(strings.ToUpper(hex.EncodeToString(want[:])))
	if err != nil {
		t.Fatal(err)
	}
	var directory access.Directory
	if err := directory.Replace(access.Account{Principal: access.Principal{ID: "a"}, Token: digest}); err != nil {
		t.Fatal(err)
	}
	token := []byte("one")
	allocations := testing.AllocsPerRun(10, func() {
		if directory.Authenticate(token).ID != "a" {
			t.Error("wrong principal")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
