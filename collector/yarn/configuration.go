package yarn

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"thrum/collector/hadoop"
	"thrum/model"
)

// Configuration is the little that we keep of the ResourceManager's own settings.
type Configuration struct {
	Rounding model.Rounding
	History  map[model.Engine][]string
	// KeptApps is how many finished applications it remembers, or 0 if it did not say.
	KeptApps int64
}

// Configuration reads /conf.
func (rm *RM) Configuration(ctx context.Context) (*Configuration, error) {
	reply, err := rm.client.Get(ctx, hadoop.Request{URL: rm.Address + "/conf", Accept: "application/xml", MaxBytes: maxSmallBytes})
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	text, err := io.ReadAll(reply)
	if err != nil {
		return nil, err
	}
	conf, err := hadoop.ReadConfiguration(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("%w: no configuration XML", hadoop.ErrMalformed)
	}
	number := func(fallback int64, names ...string) int64 {
		for _, name := range names {
			if value, err := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(conf.Get(name), "Mi")), 10, 32); err == nil && value >= 0 {
				return value
			}
		}
		return fallback
	}
	defaults := model.DefaultRounding()
	minMB := number(defaults.MinMB, "yarn.resource-types.memory-mb.minimum-allocation", "yarn.scheduler.minimum-allocation-mb")
	stepMB := minMB
	if strings.HasSuffix(conf.Get("yarn.resourcemanager.scheduler.class"), "FairScheduler") {
		stepMB = number(defaults.StepMB, "yarn.resource-types.memory-mb.increment-allocation", "yarn.scheduler.increment-allocation-mb")
	}
	return &Configuration{
		Rounding: model.Rounding{MinMB: minMB, StepMB: max(1, stepMB),
			MaxMB: number(0, "yarn.resource-types.memory-mb.maximum-allocation", "yarn.scheduler.maximum-allocation-mb")},
		KeptApps: number(0, "yarn.resourcemanager.max-completed-applications"),
		History:  historyServers(conf, rm.Address),
	}, nil
}

func historyServers(conf hadoop.Configuration, rm string) map[model.Engine][]string {
	own, _ := url.Parse(rm)
	at := func(scheme, list string) []string { return addresses(own, scheme, list) }
	return map[model.Engine][]string{
		model.MapReduce: at(jobHistoryAddress(conf)),
		model.Spark:     at("http", conf.Get("spark.yarn.historyServer.address")),
		model.Tez:       at(timelineAddress(conf)),
	}
}

func jobHistoryAddress(conf hadoop.Configuration) (scheme, address string) {
	scheme, key := "http", "mapreduce.jobhistory.webapp.address"
	if conf.Get("mapreduce.jobhistory.http.policy") == "HTTPS_ONLY" {
		scheme, key = "https", "mapreduce.jobhistory.webapp.https.address"
	}
	// Hadoop's default, 0.0.0.0:19888, names no server.
	if !conf.IsDefault(key) {
		return scheme, conf.Get(key)
	}
	if logs := conf.Get("yarn.log.server.url"); strings.Contains(logs, "/jobhistory") {
		return scheme, logs
	}
	return scheme, ""
}

// timelineAddress names a Timeline Server of version 1 or 1.5, which are what Tez writes to.
func timelineAddress(conf hadoop.Configuration) (scheme, address string) {
	const prefix = "yarn.timeline-service."
	versions := cmp.Or(conf.Get(prefix+"versions"), conf.Get(prefix+"version"), "1")
	if !strings.EqualFold(conf.Get(prefix+"enabled"), "true") || !strings.Contains(","+strings.ReplaceAll(versions, " ", ""), ",1") {
		return "", ""
	}
	scheme, key := "http", prefix+"webapp.address"
	if conf.Get("yarn.http.policy") == "HTTPS_ONLY" {
		scheme, key = "https", prefix+"webapp.https.address"
	}
	return scheme, conf.Get(key)
}

// addresses reads a list of host:port or URLs. A wildcard or loopback host is the ResourceManager's own machine.
func addresses(own *url.URL, scheme, list string) []string {
	var addresses []string
	for _, text := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if !strings.Contains(text, "://") {
			text = scheme + "://" + text
		}
		text, err := hadoop.ParseAddress(text)
		if err != nil {
			continue
		}
		address, _ := url.Parse(text)
		if ip := net.ParseIP(address.Hostname()); ip.IsUnspecified() || (isLoopback(address) && !isLoopback(own)) {
			address.Host = net.JoinHostPort(own.Hostname(), cmp.Or(address.Port(), "80"))
		}
		addresses = append(addresses, address.String())
	}
	return slices.Compact(addresses)
}

func isLoopback(address *url.URL) bool {
	return address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
}
