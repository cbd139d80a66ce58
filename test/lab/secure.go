package lab

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Realm is a secure lab's. Its principals are thrum, who is a YARN admin, and guest, who is not.
const Realm = "LAB.TEST"

// TicketLife is how long each of its tickets lasts. They can be renewed for twice that.
const TicketLife = 20 * time.Second

// storePassword guards nothing: the lab's key is made anew each time.
const storePassword = "lab-only"

// Keytab gives a principal's.
func (l *Lab) Keytab(name string) string { return l.path("conf", name+".keytab") }

// CAFile is the certificate of its daemons.
func (l *Lab) CAFile() string { return l.path("conf", "lab.pem") }

// KerberosConfig names its KDC.
func (l *Lab) KerberosConfig() string { return l.path("conf", "krb5.conf") }

// Conf is the folder of its XML files.
func (l *Lab) Conf() string { return l.path("conf") }

// secureSettings turn on HTTPS, SPNEGO and ACLs for the web ports, by file. Hadoop's own RPC stays simple.
func (l *Lab) secureSettings() map[string]Properties {
	if !l.Secure {
		return nil
	}
	store := l.path("conf", "lab.p12")
	return map[string]Properties{
		"core": {
			"hadoop.http.filter.initializers": "org.apache.hadoop.security.AuthenticationFilterInitializer", "hadoop.http.authentication.type": "kerberos",
			"hadoop.http.authentication.kerberos.principal": "*", "hadoop.http.authentication.kerberos.keytab": l.Keytab("http"),
		},
		"yarn": {"yarn.http.policy": "HTTPS_ONLY", "yarn.acl.enable": "true", "yarn.admin.acl": "thrum", "yarn.resourcemanager.webapp.https.address": l.address(rmWebPort),
			"yarn.nodemanager.container-metrics.period-ms": "1000", "spark.yarn.historyServer.address": l.SparkHistory()},
		"mapred": {"mapreduce.jobhistory.http.policy": "HTTPS_ONLY", "mapreduce.jobhistory.webapp.https.address": l.address(historyPort),
			"mapreduce.cluster.acls.enabled": "true", "mapreduce.cluster.administrators": "thrum"},
		"capacity": {"yarn.scheduler.capacity.root.acl_administer_queue": " "},
		"ssl":      {"ssl.server.keystore.location": store, "ssl.server.keystore.password": storePassword, "ssl.server.keystore.type": "pkcs12"},
		"spark": {"spark.ssl.historyServer.enabled": "true", "spark.ssl.historyServer.keyStore": store, "spark.ssl.historyServer.keyStorePassword": storePassword,
			"spark.ssl.historyServer.protocol": "TLSv1.3", "spark.ssl.historyServer.port": fmt.Sprint(l.Port + sparkWebPort), "spark.history.ui.port": fmt.Sprint(l.Port + sparkWebPort + 1)},
	}
}

// Kerberos prepares one of MIT's programs, for the lab's realm.
func (l *Lab) Kerberos(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := l.command(ctx, program, args)
	cmd.Env = append(cmd.Env, "KRB5_CONFIG="+l.KerberosConfig(), "KRB5_KDC_PROFILE="+l.KerberosConfig())
	return cmd
}

// Kadmin runs one request of kadmin's.
func (l *Lab) Kadmin(ctx context.Context, request string) error {
	return run(l.Kerberos(ctx, "kadmin.local", strings.Fields(request)...))
}

func (l *Lab) startKDC(ctx context.Context) error {
	// With the usual five minutes of skew, a ticket would work for that long after its end.
	if err := os.WriteFile(l.KerberosConfig(), fmt.Appendf(nil, `[libdefaults]
default_realm = %[1]s
clockskew = 2
udp_preference_limit = 1
dns_lookup_kdc = false
[realms]
%[1]s = {
  kdc = %[2]s
  kdc_listen = %[2]s
  kdc_tcp_listen = %[2]s
  database_name = %[3]s/principals
  key_stash_file = %[3]s/stash
  max_life = %[4]s
  max_renewable_life = %[5]s
}
`, Realm, l.address(kdcPort), l.Dir, TicketLife, 2*TicketLife), 0o644); err != nil {
		return err
	}
	store := []string{"-alias", "lab", "-keystore", l.path("conf", "lab.p12"), "-storepass", storePassword}
	for _, cmd := range []*exec.Cmd{
		l.command(ctx, "keytool", append(store, "-genkeypair", "-keyalg", "EC", "-dname", "CN=lab", "-ext", "SAN=ip:127.0.0.1,dns:localhost")),
		l.command(ctx, "keytool", append(store, "-exportcert", "-rfc", "-file", l.CAFile())),
		l.Kerberos(ctx, "kdb5_util", "create", "-s", "-P", storePassword),
	} {
		if err := run(cmd); err != nil {
			return err
		}
	}
	for principal, name := range map[string]string{"HTTP/127.0.0.1": "http", "HTTP/localhost": "http", "thrum": "thrum", "guest": "guest"} {
		for _, request := range []string{"addprinc -randkey +requires_preauth " + principal, "ktadd -k " + l.Keytab(name) + " " + principal} {
			if err := l.Kadmin(ctx, request); err != nil {
				return err
			}
		}
	}
	return l.RestartKDC(ctx, 0)
}

// RestartKDC starts the KDC with its clock ahead by a time, which takes libfaketime.
func (l *Lab) RestartKDC(ctx context.Context, ahead time.Duration) error {
	if l.kdc != nil {
		_, _ = l.kdc.Process.Kill(), l.kdc.Wait()
	}
	if l.kdc = l.Kerberos(context.WithoutCancel(ctx), "krb5kdc", "-n"); ahead != 0 {
		l.kdc.Env = append(l.kdc.Env, "LD_PRELOAD=/usr/$LIB/faketime/libfaketime.so.1", fmt.Sprintf("FAKETIME=%+.0f", ahead.Seconds()))
	}
	if err := l.startDaemon("kdc", l.kdc); err != nil {
		return err
	}
	return l.awaitPorts(ctx, kdcPort)
}

func (l *Lab) awaitPorts(ctx context.Context, offsets ...int) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for len(offsets) > 0 {
		if connection, err := new(net.Dialer).DialContext(ctx, "tcp", l.address(offsets[0])); err == nil {
			_, offsets = connection.Close(), offsets[1:]
		} else if time.Sleep(100 * time.Millisecond); ctx.Err() != nil {
			return fmt.Errorf("waiting for %s: %w", l.address(offsets[0]), context.Cause(ctx))
		}
	}
	return nil
}
