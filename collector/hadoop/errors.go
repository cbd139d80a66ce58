package hadoop

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"syscall"
)

// Ways in which a request fails. No error holds a reply's text, which can be a tenant's.
var (
	ErrStalled    = errors.New("the server stalled")
	ErrCutOff     = errors.New("the reply was cut off")
	ErrTooLarge   = errors.New("the reply is over the limit")
	ErrMalformed  = errors.New("the reply is not what this server should send")
	ErrRedirected = errors.New("the server redirects")
	ErrNotFound   = errors.New("HTTP 404 Not Found")
	ErrDenied     = errors.New("access denied")
)

func refusal(response *http.Response) error {
	switch code := response.StatusCode; {
	// Old standby ResourceManagers answer 200 with a Refresh header.
	case code/100 == 3, response.Header.Get("Refresh") != "":
		if target, err := url.Parse(response.Header.Get("Location")); err == nil && target.Host != "" {
			return &RedirectError{target}
		}
		return ErrRedirected
	case code == http.StatusOK:
		return nil
	case code == http.StatusNotFound:
		return ErrNotFound
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("%w (HTTP %d)", ErrDenied, code)
	default:
		return &StatusError{Code: code}
	}
}

// RedirectError is an ErrRedirected that says where to.
type RedirectError struct{ Target *url.URL }

func (e *RedirectError) Error() string {
	return fmt.Sprintf("%v to %s://%s", ErrRedirected, e.Target.Scheme, e.Target.Host)
}

func (e *RedirectError) Unwrap() error { return ErrRedirected }

// StatusError is an HTTP status that has no meaning of its own here.
type StatusError struct{ Code int }

func (e *StatusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code))
}

// Fix says what to try after an error.
func Fix(err error) string {
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, dns := errors.AsType[*net.DNSError](err)
	status, _ := errors.AsType[*StatusError](err)
	login, _ := errors.AsType[*LoginError](err)
	socket, _ := errors.AsType[*net.OpError](err)
	switch {
	case login != nil:
		return login.Fix
	case socket != nil && socket.Op == "remote error": // a TLS alert
		return "the server refused the TLS handshake: if it wants a client certificate, set cert_file and key_file to one that it trusts"
	case certificate:
		return "set ca_file to the CA that signed the server's certificate, and use a host name that the certificate lists"
	case dns:
		return "check the host name"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "the server speaks plain HTTP: use http://"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "check that the server runs on this port; a cluster with an HTTPS_ONLY policy listens on another, with https://"
	case errors.Is(err, ErrStrangeNode):
		return "Thrum follows WebHDFS only to the cluster's own nodes: give an HttpFS server's address, which does not redirect"
	case errors.Is(err, fs.ErrNotExist):
		return "check the folder's path"
	case errors.Is(err, fs.ErrPermission):
		return "run Thrum in the group that may read the folder and its files"
	case errors.Is(err, ErrDenied):
		return "read as an account that may view every application, such as one in yarn.admin.acl: set hadoop_user, kerberos or gateway"
	case errors.Is(err, ErrRedirected):
		return "give the address that it redirects to; for an HA pair give both, as --rm A,B"
	case errors.Is(err, ErrStalled):
		return "check the server's load, or raise the cluster's timeout"
	case errors.Is(err, ErrNotFound), errors.Is(err, ErrMalformed):
		return "check that the address is this server's web port"
	case status != nil && status.Code != http.StatusBadRequest:
		return "see the server's log"
	}
	return "check the address, and whether the server speaks http:// or https://"
}
