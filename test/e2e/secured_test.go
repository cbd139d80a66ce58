package e2e_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"thrum/store/storetest"
	"thrum/test/fake"
	"thrum/test/harness"
)

// startKnox serves a cluster under Knox's paths, to one login.
func startKnox(t *testing.T, c cluster) (address, caFile string) {
	mux := http.NewServeMux()
	for service, backend := range map[string]string{"resourcemanager": c.rm.URL + "/ws", "sparkhistory": c.spark.URL} {
		target, _ := url.Parse(backend)
		mux.Handle("/gateway/default/"+service+"/", http.StripPrefix("/gateway/default/"+service, httputil.NewSingleHostReverseProxy(target)))
	}
	knox := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "thrum" || password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(knox.Close)
	return knox.URL + "/gateway/default", writeFile(t, pemOf("CERTIFICATE", knox.Certificate().Raw))
}

func pemOf(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func TestBehindKnoxNoSecretIsKeptOrShownOrSentElsewhere(t *testing.T) {
	t.Parallel()
	job, run := mapReduce(1), spark(2)
	job.Diagnostics, job.TrackingURL, job.AMLogs = "jdbc:mysql://db?password=hunter2 is running beyond physical memory limits", "http://u:hunter2@rm/?token=hunter2", job.AMLogs+"?token=hunter2"
	secrets := map[string]string{"fs.s3a.secret.key": "hunter2", "mapreduce.map.java.opts": "-Xmx1g -Dpwd=hunter2", "spark.executor.memory": "8g",
		"spark.executor.extraJavaOptions": "-Dpwd=hunter2", "spark.yarn.queue": "s3://key:hunter2@bucket", "spark.master": "yarn?token=hunter2"}
	c, settings, log := newCluster(t, job, run), oversizedJob(), oversizedRun(run)
	settings.Settings, log.Settings = secrets, secrets
	c.jobs.Put(job.ID, settings)
	c.spark.Put(run.ID, log)
	c.rm.Set("ssl.server.keystore.password", "hunter2")
	c.jobs.SetFault(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "" {
			t.Error("the gateway's password went to another server")
		}
		return false
	})
	knox, caFile := startKnox(t, c)
	link, spool := fake.StartLink(t, suite.Database.DSN(t)), t.TempDir()
	config := writeFile(t, fmt.Sprintf("database: {file: %s}\nspool_dir: %s\npublic_url: http://localhost\nreports: {webhook: {env: HOOK}}\n"+
		"clusters: [{rm: '%s/resourcemanager/v1', spark_history: '%[3]s/sparkhistory', mr_history: '%s', ca_file: %s, gateway: {user: thrum, password: {file: %s}}}]",
		writeFile(t, link.DSN+map[bool]string{true: "&", false: "?"}[strings.Contains(link.DSN, "?")]+"password=hunter2\n"), spool, knox, c.jobs.URL, caFile, writeFile(t, "\ufeffhunter2\r\n")))
	hook, unused := "HOOK="+c.jobs.URL+"/hunter2", fake.StartRM(t)
	cmd := suite.ServeCommand(t, "--config", config)
	cmd.Env = append(cmd.Env, hook, "HTTPS_PROXY="+unused.URL, "HTTP_PROXY="+unused.URL)
	th := harness.Launch(t, cmd).Ready()
	th.App(job.ID, "counters").Expect(t, row{"memory_kill": "physical"})
	th.App(run.ID, "event-log")
	th.Source("resourcemanager", "ok", "").Expect(t, row{"identity": "thrum"})

	shown := strings.Join(storetest.Query[string](t, link.DSN, `SELECT query_to_xml(format('TABLE %I', table_name), true, false, '')::text
		FROM information_schema.tables WHERE table_schema = 'public'`), "")
	contains(t, shown, "-Xmx1g")
	paths := []string{"/metrics", "/api/v1/letters?all=yes", "/api/v1/letters", "/", "/status", "/report", "/app?id=" + job.ID, "/app?id=" + run.ID}
	for _, name := range th.Questions() {
		paths = append(paths, "/api/v1/"+name+"?id="+job.ID+"&id="+run.ID, "/api/v1/"+name)
	}
	look := func(paths ...string) {
		for _, path := range paths {
			_, body := th.Get(path, "")
			shown += string(body)
		}
		shown += fmt.Sprint(suite.Exec(t, hook, "doctor", "--config", config))
	}
	look(paths...)
	// Errors quote more than answers do.
	c.rm.SetFault(fake.Reply(http.StatusOK, `{"clusterInfo": "hunter2"}`))
	th.Source("resourcemanager", "down", "")
	link.Set(fake.Cut)
	th.Source("database", "down", "")
	if look("/api/v1/status", "/api/v1/apps", "/", "/metrics"); strings.Contains(shown+th.Log(), "hunter2") {
		before, _, _ := strings.Cut(shown+th.Log(), "hunter2")
		t.Error("the secret follows", before[max(0, len(before)-300):])
	}
	if len(unused.Requests("")) > 0 {
		t.Error("the environment's proxy was used")
	}
}

func TestAClientCertificateAndAChosenProxy(t *testing.T) {
	t.Parallel()
	rm := fake.NewRM(t)
	rm.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	rm.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(rm.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certificate := writeFile(t, pemOf("CERTIFICATE", rm.Certificate().Raw))
	doctor := func(flags ...string) harness.Result {
		return suite.Exec(t, append([]string{"doctor", "--format", "json", "--data-dir", t.TempDir()}, flags...)...)
	}
	contains(t, doctor("--rm", rm.URL, "--ca-file", certificate).Stdout, "set cert_file and key_file")
	contains(t, doctor("--rm", rm.URL, "--cert-file", certificate).Stderr, "must be PEM")
	contains(t, doctor("--rm", rm.URL, "--ca-file", certificate, "--cert-file", certificate, "--key-file", writeFile(t, pemOf("PRIVATE KEY", key))).Stdout,
		"Hadoop 3.4.3", "that access is unproven", "acl_administer_queue")

	var passed atomic.Int64
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) { passed.Add(1) }})
	defer proxy.Close()
	result := doctor("--rm", fake.StartRM(t, service(1)).URL, "--config", writeFile(t, "clusters: [{proxy: '"+proxy.URL+"'}]"))
	if contains(t, result.Stdout, "read "+fake.ID(1)+" of user alice"); passed.Load() == 0 {
		t.Error("the proxy was passed over")
	}
}

func TestAddressesComeFromHadoopsOwnFiles(t *testing.T) {
	t.Parallel()
	c, standby, dir := newCluster(t, mapReduce(1)), fake.StartRM(t), t.TempDir()
	standby.SetFault(fake.Standby(c.rm.URL))
	c.rm.SetFault(fake.On("/conf", fake.Reply(http.StatusForbidden, "")))
	for name, pairs := range map[string][]string{
		"yarn-site.xml": {"yarn.resourcemanager.ha.enabled", "true", "yarn.resourcemanager.ha.rm-ids", "a, b",
			"yarn.resourcemanager.webapp.address.a", standby.Listener.Addr().String(), "yarn.resourcemanager.webapp.address.b", "${second}"},
		"core-site.xml": {"second", c.rm.Listener.Addr().String()}, "mapred-site.xml": {"mapreduce.jobhistory.webapp.address", c.jobs.Listener.Addr().String()},
	} {
		text := "<configuration>"
		for i := 0; i < len(pairs); i += 2 {
			text += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", pairs[i], pairs[i+1])
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text+"</configuration>"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	th := suite.Serve(t, "--hadoop-conf", dir)
	th.App(fake.ID(1), "counters")
	th.Source("resourcemanager", "ok", "active at "+c.rm.URL)
	contains(t, suite.Exec(t, "doctor", "--hadoop-conf", t.TempDir()).Stderr, "yarn-site.xml: no such file")
}

func TestSingleSignOnIsBelievedOnlyFromItsProxy(t *testing.T) {
	t.Parallel()
	rm := fake.StartRM(t)
	serve := func(proxy string) *harness.Thrum {
		return suite.Serve(t, "--rm", rm.URL, "--config", writeFile(t, fmt.Sprintf("public_url: https://thrum.example.com\nadmins: [root]\nweb_config: %s\n"+
			"sso: {proxies: [%s], groups: [staff], admin_groups: [hadoop ops]}", writeFile(t, harness.Logins(t, "vic")), proxy)))
	}
	trusting, wary := serve("127.0.0.1"), serve("192.0.2.0/28")
	const get, post = "GET /api/v1/status", "POST /api/v1/backfills"
	as := func(user, groups string) http.Header {
		return http.Header{"X-Forwarded-User": {user}, "X-Forwarded-Groups": {groups}}
	}
	password := &http.Request{Header: http.Header{}}
	password.SetBasicAuth("vic", "secret")
	for i, c := range []struct {
		*harness.Thrum
		request string
		header  http.Header
		want    int
	}{
		{trusting, get, as("bob", "x,staff"), 200}, {trusting, get, as("bob", "staffing"), 403}, {trusting, get, nil, 401}, {trusting, get, password.Header, 200},
		{trusting, get, http.Header{"X-Forwarded-User": {"root", "bob"}}, 401}, {trusting, "GET /readyz", nil, 200}, {trusting, "GET /metrics", nil, 401},
		{trusting, post, as("bob", "staff"), 403}, {trusting, post, as("eve", "x, hadoop ops"), 200}, {trusting, post, as("root", ""), 200}, {trusting, post, password.Header, 403},
		{wary, get, as("root", "staff"), 401}, {wary, post, http.Header{"Authorization": password.Header["Authorization"], "X-Forwarded-User": {"root"}}, 403},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		request, _ := http.NewRequestWithContext(t.Context(), method, c.URL+path, strings.NewReader("{}"))
		request.Header, request.Host = c.header, "thrum.example.com"
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != c.want {
			t.Errorf("case %d, %s with %v: %s", i, c.request, c.header, response.Status)
		}
	}
}
