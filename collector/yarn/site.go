package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"

	"thrum/collector/hadoop"
	"thrum/model"
)

// Site is the addresses in a cluster's own configuration files.
type Site struct {
	RM      []string
	History map[model.Engine][]string
}

// ReadSite reads a folder such as /etc/hadoop/conf.
func ReadSite(dir string) (Site, error) {
	conf := hadoop.Configuration{}
	for _, name := range []string{"core-site.xml", "mapred-site.xml", "yarn-site.xml"} {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && name != "yarn-site.xml" {
			continue
		}
		document, err := hadoop.ReadDocument(path)
		if err != nil {
			return Site{}, err
		}
		maps.Copy(conf, document.Configuration())
	}
	const prefix = "yarn.resourcemanager."
	suffixes := []string{""}
	if strings.EqualFold(conf.Get(prefix+"ha.enabled"), "true") {
		suffixes = strings.Fields(strings.ReplaceAll(" ."+strings.Join(strings.Fields(conf.Get(prefix+"ha.rm-ids")), ""), ",", " ."))
	}
	scheme, key, port := "http", prefix+"webapp.address", "8088"
	if conf.Get("yarn.http.policy") == "HTTPS_ONLY" {
		scheme, key, port = "https", prefix+"webapp.https.address", "8090"
	}
	var site Site
	for _, suffix := range suffixes {
		if suffix == "." { // after a last comma
			continue
		}
		host, own, err := net.SplitHostPort(conf.Get(key + suffix))
		if err != nil {
			host, own = conf.Get(key+suffix), port
		}
		if host == "" || net.ParseIP(host).IsUnspecified() {
			rpcHost, _, _ := net.SplitHostPort(conf.Get(prefix + "address" + suffix))
			host = cmp.Or(conf.Get(prefix+"hostname"+suffix), rpcHost)
		}
		address, err := hadoop.ParseAddress(scheme + "://" + net.JoinHostPort(host, own))
		if err != nil || net.ParseIP(host).IsUnspecified() {
			return site, fmt.Errorf("%s names no host in %s%s or %shostname%[3]s", filepath.Join(dir, "yarn-site.xml"), key, suffix, prefix)
		}
		site.RM = append(site.RM, address)
	}
	if len(site.RM) == 0 {
		return site, fmt.Errorf("%s has HA on, and no %sha.rm-ids", filepath.Join(dir, "yarn-site.xml"), prefix)
	}
	site.History = historyServers(conf, site.RM[0])
	return site, nil
}
