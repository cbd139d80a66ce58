package hadoop

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// Access is how one cluster's servers are reached and logged in to. Its zero value is anonymous.
type Access struct {
	User  string // for simple authentication; Hadoop's default is dr.who
	TLS   *tls.Config
	Proxy *url.URL
	// Kerberos answers the servers that ask for it.
	Kerberos *Kerberos
	Gateway  Gateway
}

// Gateway is a password login, as Knox takes.
type Gateway struct {
	User, Password string
	// Origins are the only scheme://host:port that are sent it.
	Origins []string
}

// Origin gives an address without its path.
func Origin(address *url.URL) string { return address.Scheme + "://" + address.Host }

// TLSConfig trusts the certificates in caFile, or the system's if it is "".
func TLSConfig(caFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the CA file: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", caFile)
	}
	return config, nil
}

// Present has TLS show a client certificate. The files are read for each connection, so a renewed one needs no restart.
func Present(config *tls.Config, certFile, keyFile string) error {
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate: %w", err)
		}
		return &pair, nil
	}
	_, err := config.GetClientCertificate(nil)
	return err
}

// authenticator logs each request in. It keeps no cookie, so what one host granted is never shown to another.
type authenticator struct {
	*http.Transport
	access Access
	// mayRenew is unset for the nodes, of which one that is set up wrongly would else cost every other its ticket.
	mayRenew   bool
	kerberized sync.Map // the origins that have asked for Kerberos
}

func (a *authenticator) identity(origin string) string {
	if _, asked := a.kerberized.Load(origin); asked {
		return a.access.Kerberos.Principal()
	} else if slices.Contains(a.access.Gateway.Origins, origin) {
		return a.access.Gateway.User
	}
	return cmp.Or(a.access.User, "anonymous")
}

func (a *authenticator) RoundTrip(request *http.Request) (*http.Response, error) {
	origin := Origin(request.URL)
	if gateway := a.access.Gateway; slices.Contains(gateway.Origins, origin) {
		request = request.Clone(request.Context())
		request.SetBasicAuth(gateway.User, gateway.Password)
	}
	if _, asked := a.kerberized.Load(origin); !asked {
		response, err := a.Transport.RoundTrip(request)
		if err != nil || a.access.Kerberos == nil || !challenges(response) {
			return response, err
		}
		discard(response)
		a.kerberized.Store(origin, nil)
	}
	for attempt := 1; ; attempt++ {
		signed := request.Clone(request.Context())
		err := a.access.Kerberos.sign(signed)
		if err == nil && request.GetBody != nil {
			signed.Body, err = request.GetBody()
		}
		if err != nil {
			return nil, err
		}
		response, err := a.Transport.RoundTrip(signed)
		if err != nil || !refusesTicket(response) {
			return response, err
		}
		// The server may have a new key, for which our ticket is too old.
		if discard(response); attempt > 1 || !a.mayRenew || !a.access.Kerberos.forget(time.Minute) {
			return nil, ticketRefusal(response)
		}
	}
}

func challenges(response *http.Response) bool {
	return response.StatusCode == http.StatusUnauthorized &&
		slices.ContainsFunc(response.Header.Values("WWW-Authenticate"), func(scheme string) bool { return strings.EqualFold(scheme, "Negotiate") })
}

// refusesTicket tells a failed login, after which Hadoop clears its cookie, from an ACL's refusal.
func refusesTicket(response *http.Response) bool {
	return challenges(response) || (response.StatusCode/100 == 4 &&
		slices.ContainsFunc(response.Cookies(), func(c *http.Cookie) bool { return c.Name == "hadoop.auth" && c.Value == "" }))
}

// discard reads a short reply to its end, so that the connection can be used again.
func discard(response *http.Response) {
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	_ = response.Body.Close()
}
