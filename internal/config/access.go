package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"thrum/collector"
	"thrum/collector/hadoop"
	"thrum/collector/yarn"
	"thrum/internal/server"
	"thrum/model"
)

// Kerberos says how to log in to servers that ask for it.
type Kerberos struct {
	Keytab    string `yaml:"keytab"`
	Principal string `yaml:"principal"`
	Cache     string `yaml:"cache"`
	Config    string `yaml:"config"`
}

// SSO is a single-sign-on proxy in front of Thrum.
type SSO struct {
	Proxies      Addresses `yaml:"proxies"`
	UserHeader   string    `yaml:"user_header"`
	GroupsHeader string    `yaml:"groups_header"`
	Groups       Texts     `yaml:"groups"`
	AdminGroups  Texts     `yaml:"admin_groups"`
}

func (s SSO) check() (server.SSO, error) {
	sso := server.SSO{UserHeader: cmp.Or(s.UserHeader, "X-Forwarded-User"), GroupsHeader: cmp.Or(s.GroupsHeader, "X-Forwarded-Groups"), Groups: s.Groups, AdminGroups: s.AdminGroups}
	for _, text := range s.Proxies {
		prefix, err := netip.ParsePrefix(text)
		if address, alone := netip.ParseAddr(text); alone == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil || prefix.Bits() == 0 {
			return sso, fmt.Errorf("sso: proxies: %q is not the proxy's own address, like 10.0.0.5 or 10.0.0.0/28", text)
		}
		sso.Proxies = append(sso.Proxies, prefix)
	}
	if sso.Proxies == nil && (s.UserHeader+s.GroupsHeader != "" || len(s.Groups)+len(s.AdminGroups) > 0) {
		return sso, errors.New("sso: list the addresses whose headers are trusted, in proxies")
	}
	return sso, nil
}

// withSite fills in the addresses that are not given, from Hadoop's own files.
func (c Cluster) withSite() (Cluster, error) {
	if c.HadoopConf == "" {
		return c, nil
	}
	site, err := yarn.ReadSite(c.HadoopConf)
	if err != nil {
		return c, fmt.Errorf("hadoop_conf: %w", err)
	}
	for list, found := range map[*Addresses][]string{&c.RM: site.RM, &c.MRHistory: site.History[model.MapReduce],
		&c.SparkHistory: site.History[model.Spark], &c.TezHistory: site.History[model.Tez]} {
		if len(*list) == 0 {
			*list = found
		}
	}
	return c, nil
}

// access takes the cluster with its addresses checked.
func (c Cluster) access(cluster collector.Cluster) (access hadoop.Access, err error) {
	access.User = c.HadoopUser
	if access.TLS, err = hadoop.TLSConfig(c.CAFile); err != nil {
		return access, err
	}
	if c.CertFile == "" && c.KeyFile != "" {
		return access, errors.New("key_file: give its certificate too, as cert_file")
	} else if c.CertFile != "" {
		if err := hadoop.Present(access.TLS, c.CertFile, cmp.Or(c.KeyFile, c.CertFile)); err != nil {
			return access, fmt.Errorf("cert_file and key_file must be PEM, and the key not encrypted: %w", err)
		}
	}
	if c.Proxy != "" {
		if access.Proxy, err = url.Parse(c.Proxy); err != nil || access.Proxy.Host == "" || !slices.Contains([]string{"http", "https", "socks5"}, access.Proxy.Scheme) {
			return access, errors.New("proxy: it is not an address like http://host:3128 or socks5://host:1080")
		}
	}
	k := c.Kerberos
	firstConfig, _, _ := strings.Cut(os.Getenv("KRB5_CONFIG"), ":")
	access.Kerberos = &hadoop.Kerberos{Keytab: k.Keytab, Name: k.Principal, Config: cmp.Or(k.Config, firstConfig, "/etc/krb5.conf"),
		Cache: cmp.Or(k.Cache, os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid()))}
	if k.Keytab != "" {
		_, _, err = access.Kerberos.ReadKeytab()
	} else if k.Principal != "" {
		err = errors.New("kerberos: a principal needs its keytab")
	}
	if err == nil {
		access.Gateway, err = c.gateway(cluster)
	}
	return access, err
}

func (c Cluster) gateway(cluster collector.Cluster) (gateway hadoop.Gateway, err error) {
	if gateway.User = c.Gateway.User; gateway.User == "" {
		if c.Gateway.Password != (Secret{}) {
			err = errors.New("gateway: a password needs its user")
		}
		return gateway, err
	}
	if gateway.Password, err = c.Gateway.Password.read("gateway: password", "THRUM_GATEWAY_PASSWORD"); err != nil {
		return gateway, err
	} else if gateway.Password == "" {
		return gateway, errors.New("gateway: a user needs a password, or THRUM_GATEWAY_PASSWORD")
	}
	for _, text := range cluster.RM { // other sources get it where they are behind the same gateway
		address, _ := url.Parse(text)
		if address.Scheme != "https" && address.Hostname() != "localhost" && !net.ParseIP(address.Hostname()).IsLoopback() {
			return gateway, fmt.Errorf("gateway: a password is sent only over https, and not to %s", text)
		}
		gateway.Origins = append(gateway.Origins, hadoop.Origin(address))
	}
	return gateway, nil
}
