package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"thrum/analyzer/diagnose"
	"thrum/analyzer/plan"
	"thrum/collector"
	"thrum/collector/hadoop"
	"thrum/internal/change"
	"thrum/internal/question"
	"thrum/internal/report"
	"thrum/internal/server"
	"thrum/store"
	"thrum/store/embedded"
)

// Defaults.
const (
	DefaultListen  = "127.0.0.1:8470"
	DefaultPoll    = 30 * time.Second
	DefaultCluster = "default"

	day              = 24 * time.Hour
	shortestPoll     = 100 * time.Millisecond
	longestPoll      = 15 * time.Minute
	mostInParallel   = 64
	mostNodeRequests = 512
)

// Config is the checked options of each package.
type Config struct {
	Server    server.Options
	Collector collector.Options
	Database  string // "" for the embedded one
	Embedded  embedded.Options
	JSONLogs  bool
	Billing   map[string]question.Billing
	Movable   map[string]plan.Movable
	Changes   map[string]change.Cluster
	Reports   report.Options
	Reporting map[string]question.Reporting
	Rules     diagnose.Thresholds
}

// Override lays the flags over the file. cluster changes the file's cluster of the same name, or
// its only one if no name is given, and is otherwise added.
func (s *Settings) Override(flags Settings, cluster Cluster) error {
	s.Listen, s.WebConfig, s.Poll = cmp.Or(flags.Listen, s.Listen), cmp.Or(flags.WebConfig, s.WebConfig), cmp.Or(flags.Poll, s.Poll)
	s.SpoolDir, s.LogFormat = cmp.Or(flags.SpoolDir, s.SpoolDir), cmp.Or(flags.LogFormat, s.LogFormat)
	if flags.Database.Value != "" || flags.DataDir != "" {
		s.Database, s.DataDir = flags.Database, flags.DataDir
	}
	if reflect.ValueOf(cluster).IsZero() {
		return nil
	}
	i := slices.IndexFunc(s.Clusters, func(c Cluster) bool { return cluster.Name == "" || cmp.Or(c.Name, DefaultCluster) == cluster.Name })
	switch {
	case cluster.Name == "" && len(s.Clusters) > 1:
		return errors.New("the config has several clusters: pass --cluster to say which the flags are for")
	case i < 0:
		s.Clusters = append(s.Clusters, cluster)
		return nil
	}
	c := &s.Clusters[i]
	for value, flag := range map[*string]string{&c.TimeZone: cluster.TimeZone, &c.HadoopUser: cluster.HadoopUser, &c.CAFile: cluster.CAFile, &c.HadoopConf: cluster.HadoopConf,
		&c.CertFile: cluster.CertFile, &c.KeyFile: cluster.KeyFile, &c.Kerberos.Keytab: cluster.Kerberos.Keytab, &c.Kerberos.Principal: cluster.Kerberos.Principal} {
		*value = cmp.Or(flag, *value)
	}
	for list, flag := range map[*Addresses]Addresses{&c.RM: cluster.RM, &c.MRHistory: cluster.MRHistory, &c.SparkHistory: cluster.SparkHistory, &c.TezHistory: cluster.TezHistory} {
		if flag != nil {
			*list = flag
		}
	}
	for list, flag := range map[*Texts]Texts{&c.MRLogs: cluster.MRLogs, &c.SparkLogs: cluster.SparkLogs} {
		if flag != nil {
			*list = flag
		}
	}
	return nil
}

// Check fills in the defaults, and refuses what cannot work.
func (s *Settings) Check() (Config, error) {
	c := Config{
		Server:  server.Options{Listen: cmp.Or(s.Listen, DefaultListen), WebConfig: s.WebConfig, Admins: s.Admins},
		Movable: map[string]plan.Movable{}, Changes: map[string]change.Cluster{},
		JSONLogs: s.LogFormat == "json", Rules: s.Rules.Thresholds, Billing: map[string]question.Billing{},
		Embedded: embedded.Options{Dir: s.DataDir, BinDir: s.Postgres.BinDir, DownloadURL: s.Postgres.DownloadURL},
		Collector: collector.Options{Poll: s.Poll.or(DefaultPoll), SpoolBytes: int64(cmp.Or(s.SpoolMiB, 1024)) << 20, Retention: store.Retention{
			Nodes: s.Retention.Nodes.or(7 * day), Samples: s.Retention.Samples.or(35 * day),
			Apps: s.Retention.Apps.or(397 * day), Rollups: s.Retention.Rollups.or(1096 * day)}},
	}
	keep := c.Collector.Retention
	switch {
	case len(s.Clusters) == 0:
		return c, errors.New("no cluster is given: pass --rm http://HOST:8088 or --hadoop-conf /etc/hadoop/conf, or list clusters in a --config file")
	case !slices.Contains([]string{"", "text", "json"}, s.LogFormat):
		return c, fmt.Errorf("log_format: %q is not text or json", s.LogFormat)
	case s.Database != Secret{} && s.DataDir != "":
		return c, errors.New("give a database or a data folder, not both")
	case c.Collector.Poll < shortestPoll || c.Collector.Poll > longestPoll:
		return c, fmt.Errorf("poll: %s is not from %s to %s", c.Collector.Poll, shortestPoll, longestPoll)
	case min(keep.Nodes, keep.Samples, keep.Apps, keep.Rollups) < day: // 13m would be minutes, not months
		return c, errors.New("retention: the least is 1d; write months as days, such as 397d")
	case keep.Rollups < max(keep.Samples, keep.Apps):
		return c, errors.New("retention: rollups must be kept at least as long as samples and applications")
	}
	for _, settings := range s.Clusters {
		cluster, err := settings.check()
		if err == nil {
			c.Billing[cluster.Name], err = settings.billing()
		}
		if err != nil && len(s.Clusters) > 1 {
			err = fmt.Errorf("cluster %q: %w", cluster.Name, err)
		}
		if err != nil {
			return c, err
		}
		if slices.ContainsFunc(c.Collector.Clusters, func(other collector.Cluster) bool { return other.Name == cluster.Name }) {
			return c, fmt.Errorf("two clusters are named %q", cluster.Name)
		}
		c.Collector.Clusters = append(c.Collector.Clusters, cluster)
		c.Movable[cluster.Name] = plan.Movable{Queues: settings.Movable.Queues, Jobs: settings.Movable.Jobs}
		c.Changes[cluster.Name] = change.Cluster{RM: cluster.RM, Writable: settings.AllowChanges,
			Options: hadoop.Options{Access: cluster.Access, Timeout: cluster.RMTimeout}}
		if settings.AllowChanges && len(s.Admins)+len(s.SSO.AdminGroups) == 0 {
			return c, errors.New("allow_changes: name who may make them, in admins")
		}
	}
	if err := s.checkReports(&c); err != nil {
		return c, err
	}
	if err := s.checkStorage(&c); err != nil {
		return c, err
	}
	var err error
	if c.Server.SSO, err = s.SSO.check(); err != nil {
		return c, err
	}
	if site, err := url.Parse(s.PublicURL); err == nil {
		c.Server.PublicHost = site.Hostname()
	}
	return c, c.Server.Check()
}

func (s *Settings) checkStorage(c *Config) (err error) {
	if s.DataDir == "" {
		if c.Database, err = s.Database.read("database", "THRUM_DATABASE"); err != nil {
			return err
		}
		if c.Embedded.Dir, err = embedded.DefaultDir(); err != nil && (c.Database == "" || s.SpoolDir == "") {
			return err
		}
	}
	c.Collector.SpoolDir = cmp.Or(s.SpoolDir, filepath.Join(c.Embedded.Dir, "spool"))
	return nil
}

func (d *Duration) or(fallback time.Duration) time.Duration {
	return cmp.Or(time.Duration(*d), fallback)
}
