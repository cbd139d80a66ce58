package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/bcrypt"
)

// SSO is a proxy that has logged the user in.
type SSO struct {
	// Proxies are the only peers whose headers are believed.
	Proxies                  []netip.Prefix
	UserHeader, GroupsHeader string
	// Groups may read, or with none everybody may.
	Groups, AdminGroups []string
}

// userOf gives "" unless a trusted proxy names exactly one user. With two, one may be the client's own.
func (s SSO) userOf(r *http.Request) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	users := r.Header.Values(s.UserHeader)
	if err != nil || len(users) != 1 || !slices.ContainsFunc(s.Proxies, func(p netip.Prefix) bool { return p.Contains(peer.Addr().Unmap()) }) {
		return ""
	}
	return users[0]
}

func (s SSO) isIn(r *http.Request, groups []string) bool {
	for group := range strings.SplitSeq(strings.Join(r.Header.Values(s.GroupsHeader), ","), ",") {
		if slices.Contains(groups, strings.TrimSpace(group)) {
			return true
		}
	}
	return false
}

// logins gives each user's bcrypt hash.
func (o Options) logins() map[string]string {
	var config struct {
		Users map[string]string `yaml:"basic_auth_users"`
	}
	if text, err := os.ReadFile(o.WebConfig); err != nil || yaml.Unmarshal(text, &config) != nil {
		return nil
	}
	return config.Users
}

func (o Options) hasPasswords() bool { return len(o.logins()) > 0 }

// claimedAdmin is adminOf without the cost of checking a password. It is for what is merely shown.
func (o Options) claimedAdmin(r *http.Request) string {
	user := o.SSO.userOf(r)
	if user == "" {
		user, _, _ = r.BasicAuth()
	} else if o.SSO.isIn(r, o.SSO.AdminGroups) {
		return user
	}
	if !slices.Contains(o.Admins, user) {
		return ""
	}
	return user
}

// adminOf gives "" unless the request is an admin's. The toolkit checks no password once its file has no users.
func (o Options) adminOf(r *http.Request) string {
	user := o.claimedAdmin(r)
	if _, password, _ := r.BasicAuth(); user == "" || (o.SSO.userOf(r) == "" && bcrypt.CompareHashAndPassword([]byte(o.logins()[user]), []byte(password)) != nil) {
		return ""
	}
	return user
}

// door lets in by single sign-on, or else through the toolkit's check of passwords.
func (o Options) door(inside, passwords http.Handler, loopback bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, signedOn := (&url.URL{Host: r.Host}).Hostname(), o.SSO.userOf(r) != ""
		isPublic := o.PublicHost != "" && strings.EqualFold(host, o.PublicHost) && (o.SSO.Proxies != nil || o.hasPasswords())
		switch {
		// A web page can point its own name at 127.0.0.1, and so read us through a local browser.
		case loopback && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() && !isPublic:
			fail(w, http.StatusForbidden, "this server answers only to localhost, and with a login to the host of its public_url")
		case r.URL.Path == "/healthz", r.URL.Path == "/readyz":
			inside.ServeHTTP(w, r)
		case signedOn && o.SSO.Groups != nil && !o.SSO.isIn(r, o.SSO.Groups) && o.claimedAdmin(r) == "":
			fail(w, http.StatusForbidden, "you are in none of the groups that may read Thrum")
		case signedOn:
			inside.ServeHTTP(w, r)
		case o.SSO.Proxies != nil && !o.hasPasswords():
			fail(w, http.StatusForbidden, "this server is reached through its single-sign-on proxy")
		// The toolkit reads its file again for each request, and would let everybody in once the users are gone.
		case !loopback && !o.hasPasswords():
			fail(w, http.StatusForbidden, "the web config has no basic_auth_users")
		default:
			passwords.ServeHTTP(w, r)
		}
	})
}
