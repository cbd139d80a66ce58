package cli

import (
	"github.com/spf13/cobra"

	"thrum/internal/config"
)

// settingFlags are the flags that serve and doctor share.
type settingFlags struct {
	file     string
	settings config.Settings
	cluster  config.Cluster
}

func addSettingFlags(cmd *cobra.Command) *settingFlags {
	f := &settingFlags{}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&f.cluster.RM, "rm", "the ResourceManager; for an HA pair, both")
	flags.StringVar(&f.cluster.HadoopConf, "hadoop-conf", "", "`folder` of the cluster's XML files, for the addresses that are not given")
	flags.StringVar(&f.cluster.Name, "cluster", "", "the cluster's `name` (default \""+config.DefaultCluster+"\")")
	flags.Var(&f.cluster.MRHistory, "mr-history", "JobHistory servers (default: the one that the ResourceManager names)")
	flags.Var(&f.cluster.SparkHistory, "spark-history", "Spark History Servers (default: the one that the ResourceManager names)")
	flags.Var(&f.cluster.TezHistory, "tez-history", "Timeline Servers (default: the one that the ResourceManager names)")
	flags.Var(&f.cluster.MRLogs, "mr-logs", "folders of .jhist files, local or webhdfs://HOST:PORT/PATH; tried before a server")
	flags.Var(&f.cluster.SparkLogs, "spark-logs", "folders of event logs, local or webhdfs://HOST:PORT/PATH; tried before a server")
	flags.StringVar(&f.cluster.HadoopUser, "hadoop-user", "", "the `account` to read as, under simple authentication")
	flags.StringVar(&f.cluster.CAFile, "ca-file", "", "PEM `file` of the CA that signed the cluster's certificates")
	flags.StringVar(&f.cluster.CertFile, "cert-file", "", "PEM `file` of a client certificate")
	flags.StringVar(&f.cluster.KeyFile, "key-file", "", "PEM `file` of its key (default: in the same file)")
	flags.StringVar(&f.cluster.Kerberos.Keytab, "keytab", "", "`file` to log in to Kerberos with (default: the ticket cache)")
	flags.StringVar(&f.cluster.Kerberos.Principal, "principal", "", "its `principal` (default: its only one)")
	flags.StringVar(&f.cluster.TimeZone, "time-zone", "", "the `zone` in which hours and dates are cut (default UTC)")
	flags.StringVar(&f.settings.Database.Value, "database", "", "`DSN` of a TimescaleDB or PostgreSQL database; or set THRUM_DATABASE")
	flags.StringVar(&f.settings.DataDir, "data-dir", "", "`folder` for a private PostgreSQL (default ~/.local/share/thrum; as root, /var/lib/thrum)")
	flags.StringVar(&f.settings.SpoolDir, "spool-dir", "", "`folder` for polls while the database is down (default: spool, in the data folder)")
	flags.StringVar(&f.settings.Listen, "listen", "", "`address` of the API (default "+config.DefaultListen+")")
	flags.StringVar(&f.settings.WebConfig, "web-config", "", "`file` of TLS settings and logins; needed beyond loopback")
	flags.Var(&f.settings.Poll, "poll", "time between polls (default "+config.DefaultPoll.String()+")")
	flags.StringVar(&f.settings.LogFormat, "log-format", "", "`text` or json (default text)")
	flags.StringVar(&f.file, "config", "", "YAML `file`; flags override it")
	return f
}

func (f *settingFlags) load() (config.Config, error) {
	var settings config.Settings
	if f.file != "" {
		var err error
		if settings, err = config.Read(f.file); err != nil {
			return config.Config{}, err
		}
	}
	if err := settings.Override(f.settings, f.cluster); err != nil {
		return config.Config{}, err
	}
	return settings.Check()
}
