package hadoop

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/spnego"
)

// Kerberos logs in when a server first asks, and again from the files whenever its tickets run out.
// So a rotated keytab or a new kinit needs no restart.
type Kerberos struct {
	// Keytab is "" to use the ticket cache. Name is one of its principals, or "" for its only one.
	Keytab, Name  string
	Cache, Config string

	lock     sync.RWMutex
	client   *client.Client
	err      error
	loggedIn time.Time
}

// loginPause spares the KDC when every request fails.
const loginPause = 2 * time.Second

// LoginError is a Kerberos step that failed.
type LoginError struct{ Step, Cause, Fix string }

func (e *LoginError) Error() string { return "Kerberos, " + e.Step + ": " + e.Cause }

// Principal is who we are, as far as that is known.
func (k *Kerberos) Principal() string {
	k.lock.RLock()
	defer k.lock.RUnlock()
	if k.client == nil {
		return cmp.Or(k.Name, "no Kerberos login")
	}
	return k.client.Credentials.CName().PrincipalNameString() + "@" + k.client.Credentials.Realm()
}

func (k *Kerberos) sign(request *http.Request) (err error) {
	service := "HTTP/" + strings.ToLower(request.URL.Hostname())
	for range 2 {
		k.logIn()
		k.lock.RLock()
		if err = k.err; k.client != nil {
			err = explain(spnego.SetSPNEGOHeader(k.client, request, service), service)
		}
		k.lock.RUnlock()
		if failure, failed := errors.AsType[*LoginError](err); !failed || failure.Step == serviceStep || !k.forget(loginPause) {
			break
		}
	}
	return err
}

// forget has the next request log in anew, unless that was done within a time.
func (k *Kerberos) forget(within time.Duration) bool {
	k.lock.Lock()
	defer k.lock.Unlock()
	if time.Since(k.loggedIn) < within {
		return false
	}
	k.loggedIn = time.Time{}
	return true
}

func (k *Kerberos) logIn() {
	k.lock.RLock()
	done := !k.loggedIn.IsZero()
	if k.lock.RUnlock(); done {
		return
	}
	k.lock.Lock()
	defer k.lock.Unlock()
	if !k.loggedIn.IsZero() {
		return
	}
	if k.client != nil {
		k.client.Destroy()
	}
	k.client, k.err = k.open()
	k.loggedIn = time.Now()
}

func (k *Kerberos) open() (opened *client.Client, err error) {
	defer func() { // the library trusts the lengths in a file, which kinit may be rewriting
		if recover() != nil {
			opened, err = nil, &LoginError{"credentials", cmp.Or(k.Keytab, k.Cache) + " is damaged or cut short", "make it again"}
		}
	}()
	fromFile := k.fromCache
	if k.Keytab != "" {
		fromFile = k.fromKeytab
	}
	if opened, err = fromFile(); err != nil {
		return nil, err
	}
	if err := opened.Login(); err != nil {
		return nil, explain(err, opened.Credentials.CName().PrincipalNameString()+"@"+opened.Credentials.Realm())
	}
	return opened, nil
}

const configFix = "set kerberos.config to a krb5.conf that has the realm and its kdc itself: include lines are not followed"

func (k *Kerberos) settings() (*config.Config, error) {
	text, err := os.ReadFile(k.Config)
	var settings *config.Config
	if err == nil {
		settings, err = config.NewFromReader(Unicode(strings.NewReader(string(text))))
	}
	if settings == nil { // it gives both for a directive that it passes over
		return nil, &LoginError{"configuration", err.Error(), configFix}
	}
	return settings, nil
}

func (k *Kerberos) fromCache() (*client.Client, error) {
	const step, fix = "ticket cache", "set kerberos.keytab, or run kinit with KRB5CCNAME=FILE:/some/path"
	cache, err := credentials.LoadCCache(strings.TrimPrefix(k.Cache, "FILE:"))
	if err != nil {
		return nil, &LoginError{step, fmt.Sprintf("the server asks for Kerberos, there is no keytab, and %s is no ticket file that can be read", k.Cache), fix}
	}
	settings, err := k.settings()
	if err != nil {
		return nil, err
	}
	opened, err := client.NewFromCCache(cache, settings, client.DisablePAFXFAST(true))
	if err != nil {
		return nil, &LoginError{step, err.Error(), fix}
	}
	return opened, nil
}

// ReadKeytab gives the keys, and the principal to use of them.
func (k *Kerberos) ReadKeytab() (keys *keytab.Keytab, principal string, err error) {
	data, err := os.ReadFile(k.Keytab)
	if err != nil {
		return nil, "", &LoginError{"keytab", err.Error(), "check its path, and that Thrum's account may read it"}
	}
	// The library's own message quotes the keys.
	if keys = keytab.New(); keys.Unmarshal(data) != nil || len(keys.Entries) == 0 {
		return nil, "", &LoginError{"keytab", k.Keytab + " is not a keytab", "copy it again, as a binary file"}
	}
	var all []string
	for _, entry := range keys.Entries {
		all = append(all, strings.Join(entry.Principal.Components, "/")+"@"+entry.Principal.Realm)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	matching := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return k.Name != "" && name != k.Name && !strings.HasPrefix(name, k.Name+"@") })
	if len(matching) != 1 {
		return nil, "", &LoginError{"principal", fmt.Sprintf("%s has %s: set kerberos.principal to one that it has", k.Keytab, strings.Join(all, ", ")), "klist -k lists them"}
	}
	return keys, matching[0], nil
}

func (k *Kerberos) fromKeytab() (*client.Client, error) {
	keys, principal, err := k.ReadKeytab()
	if err != nil {
		return nil, err
	}
	settings, err := k.settings()
	if err != nil {
		return nil, err
	}
	at := strings.LastIndexByte(principal, '@')
	// Active Directory does not answer the library's offer of FAST.
	return client.NewWithKeytab(principal[:at], principal[at+1:], keys, settings, client.DisablePAFXFAST(true)), nil
}

const (
	serviceStep = "the server's principal"
	clockFix    = "synchronise the clocks of Thrum's machine, the KDC and the cluster"
)

// explain names the step that failed. The library keeps only the text of its errors.
func explain(err error, principal string) error {
	if err == nil {
		return nil
	}
	has := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(err.Error(), sign) })
	}
	switch {
	case has("KRB_AP_ERR_SKEW", "clock skew", "KDC_ERR_NEVER_VALID", "KRB_AP_ERR_TKT_NYV"):
		return &LoginError{"clock", "ours is too far from the KDC's", clockFix}
	case has("KDC_ERR_C_PRINCIPAL_UNKNOWN", "KDC_ERR_CLIENT_REVOKED", "KDC_ERR_NAME_EXP", "KDC_ERR_KEY_EXPIRED"):
		return &LoginError{"principal", "the KDC does not know " + principal + ", or it is locked or has expired", "check it with kinit -kt"}
	case has("KDC_ERR_S_PRINCIPAL_UNKNOWN"):
		return &LoginError{serviceStep, "the KDC does not know " + principal, "address the server by the full host name in its HTTP/ principal, and check domain_realm in krb5.conf"}
	case has("KDC_ERR_PREAUTH_FAILED", "KDC_ERR_ETYPE_NOSUPP", "Decrypting_Error", "matching key not found"):
		return &LoginError{"keytab", "it does not have the KDC's current key for " + principal, "export the keytab again, with AES keys"}
	case has("no valid existing session", "KRB_AP_ERR_TKT_EXPIRED"):
		return &LoginError{"ticket cache", "the ticket has expired", "run kinit again, or set kerberos.keytab"}
	case has("defined KDCs", "no KDCs defined"):
		return &LoginError{"configuration", "it names no KDC for " + principal, configFix}
	case has("Networking_Error"):
		return &LoginError{"KDC", "none answers for " + principal, "check the kdc lines in krb5.conf, and that their port can be reached"}
	}
	return &LoginError{"login", err.Error(), "try the same with kinit and curl --negotiate"}
}

func ticketRefusal(response *http.Response) error {
	const allowedSkew = 5 * time.Minute
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil && time.Since(date).Abs() > allowedSkew {
		return &LoginError{"clock", fmt.Sprintf("ours is %s from the server's", time.Since(date).Abs().Round(time.Second)), clockFix}
	}
	return &LoginError{"ticket", "the server refused it", "check that its keytab has the current key of HTTP/ at this host name, and that its auth_to_local rules map our principal"}
}
