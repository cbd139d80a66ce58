// Package config turns one YAML file and the flags into each package's own options.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxFileBytes = 4 << 20

// Settings are what a user can set. A zero value has its default.
type Settings struct {
	Listen    string    `yaml:"listen"`
	WebConfig string    `yaml:"web_config"`
	Database  Secret    `yaml:"database"`
	DataDir   string    `yaml:"data_dir"`
	SpoolDir  string    `yaml:"spool_dir"`
	SpoolMiB  Count     `yaml:"spool_mib"`
	LogFormat string    `yaml:"log_format"`
	SSO       SSO       `yaml:"sso"`
	Poll      Duration  `yaml:"poll"`
	PublicURL string    `yaml:"public_url"`
	Reports   Reports   `yaml:"reports"`
	Admins    []string  `yaml:"admins"`
	Clusters  []Cluster `yaml:"clusters"`
	Rules     Rules     `yaml:"rules"`
	Postgres  struct {
		BinDir      string `yaml:"bin_dir"`
		DownloadURL string `yaml:"download_url"`
	} `yaml:"postgres"`
	Retention struct {
		Nodes   Duration `yaml:"nodes"`
		Samples Duration `yaml:"samples"`
		Apps    Duration `yaml:"applications"`
		Rollups Duration `yaml:"rollups"`
	} `yaml:"retention"`
}

// Cluster is one cluster's settings.
type Cluster struct {
	Name            string            `yaml:"name"`
	RM              Addresses         `yaml:"rm"`
	MRHistory       Addresses         `yaml:"mr_history"`
	SparkHistory    Addresses         `yaml:"spark_history"`
	TezHistory      Addresses         `yaml:"tez_history"`
	MRLogs          Texts             `yaml:"mr_logs"`
	SparkLogs       Texts             `yaml:"spark_logs"`
	NodeMetrics     *bool             `yaml:"node_metrics"`
	NodeRequests    Count             `yaml:"node_requests"`
	DetailGiBHours  Count             `yaml:"detail_gib_hours"`
	TimeZone        string            `yaml:"time_zone"`
	HadoopUser      string            `yaml:"hadoop_user"`
	CAFile          string            `yaml:"ca_file"`
	CertFile        string            `yaml:"cert_file"`
	KeyFile         string            `yaml:"key_file"`
	HadoopConf      string            `yaml:"hadoop_conf"`
	Kerberos        Kerberos          `yaml:"kerberos"`
	Proxy           string            `yaml:"proxy"`
	Backfill        *bool             `yaml:"backfill"`
	Timeout         Duration          `yaml:"timeout"`
	HistoryTimeout  Duration          `yaml:"history_timeout"`
	HistoryRequests Count             `yaml:"history_requests"`
	MaxJobTasks     Count             `yaml:"max_job_tasks"`
	Owners          map[string]string `yaml:"owners"`
	QueueOwners     map[string]string `yaml:"queue_owners"`
	Teams           map[string]Team   `yaml:"teams"`
	AllowChanges    bool              `yaml:"allow_changes"`
	Gateway         struct {
		User     string `yaml:"user"`
		Password Secret `yaml:"password"`
	} `yaml:"gateway"`
	Movable struct {
		Queues []string `yaml:"queues"`
		Jobs   []string `yaml:"jobs"`
	} `yaml:"movable"`
	Rates struct {
		GiBHour   *Price `yaml:"gib_hour"`
		VcoreHour *Price `yaml:"vcore_hour"`
		Currency  string `yaml:"currency"`
	} `yaml:"rates"`
}

// Team is who is charged together.
type Team struct {
	// Lead gets the team's report.
	Lead   string   `yaml:"lead"`
	Owners []string `yaml:"owners"`
	Queues []string `yaml:"queues"`
}

// Read reads a file. Paths in it are relative to its folder.
func Read(path string) (Settings, error) {
	var s Settings
	file, err := os.Open(path)
	if err != nil {
		return s, fmt.Errorf("read the config: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err == nil {
		err = s.decode(text)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	paths := []*string{&s.WebConfig, &s.DataDir, &s.Postgres.BinDir, &s.Reports.SMTP.CAFile,
		&s.SpoolDir, &s.Database.File, &s.Reports.SMTP.Password.File, &s.Reports.Webhook.File}
	for i := range s.Clusters {
		c := &s.Clusters[i]
		c.Kerberos.Cache = strings.TrimPrefix(c.Kerberos.Cache, "FILE:")
		paths = append(paths, &c.CAFile, &c.CertFile, &c.KeyFile, &c.HadoopConf, &c.Kerberos.Keytab, &c.Kerberos.Cache, &c.Kerberos.Config, &c.Gateway.Password.File)
		for _, folders := range []Texts{c.MRLogs, c.SparkLogs} {
			for j := range folders {
				if !strings.Contains(folders[j], ":/") {
					paths = append(paths, &folders[j])
				}
			}
		}
	}
	for _, p := range paths {
		if rest, ok := strings.CutPrefix(*p, "~/"); ok {
			home, err := os.UserHomeDir()
			if err != nil {
				return s, fmt.Errorf("%s: %s: %w", path, *p, err)
			}
			*p = filepath.Join(home, rest)
		} else if *p != "" && !filepath.IsAbs(*p) {
			*p = filepath.Join(filepath.Dir(path), *p)
		}
	}
	return s, nil
}

var (
	unknownKey = regexp.MustCompile(`(?s)field (.*) not found in type .*`)
	wrongKind  = regexp.MustCompile(`(?s)cannot unmarshal .* into (\S+).*`)
)

func (s *Settings) decode(text []byte) error {
	if len(text) > maxFileBytes {
		return fmt.Errorf("it is over the limit of %d MiB", maxFileBytes>>20)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(s)
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		// The library's words are about Go's types, and can quote a password.
		message := unknownKey.ReplaceAllString(wrong.Errors[0], `unknown key "$1"`)
		if match := wrongKind.FindStringSubmatch(message); match != nil {
			want := "keys with values"
			switch {
			case strings.HasPrefix(match[1], "[]"):
				want = `a list, each item starting with "- "`
			case match[1] == "string":
				want = "a single value"
			case match[1] == "bool":
				want = "on or off"
			}
			message = strings.Replace(message, match[0], "expected "+want, 1)
		}
		return errors.New(message)
	}
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "yaml: ") + likelyCause(text))
	}
	for {
		var more any
		if err := decoder.Decode(&more); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || more != nil {
			return errors.New("it holds more than one YAML document: remove the --- between them")
		}
	}
}

// likelyCause names the invisible or pasted characters that YAML's own messages do not.
func likelyCause(text []byte) string {
	for _, known := range []struct{ text, cause string }{
		{"```", "the lines with ``` are not YAML"}, {"\u00a0", "the file has a non-breaking space"}, {"\n\t", "indent with spaces, not tabs"},
	} {
		if bytes.Contains(text, []byte(known.text)) {
			return " (" + known.cause + ")"
		}
	}
	return ""
}
