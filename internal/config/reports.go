package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"thrum/collector/hadoop"
	"thrum/internal/question"
	"thrum/internal/report"
	"thrum/model"
)

// Reports say when the weekly reports are made, and who gets them how.
type Reports struct {
	Schedule      string            `yaml:"schedule"`
	LeastGiBHours Count             `yaml:"least_gib_hours"`
	Admins        Texts             `yaml:"admins"`
	ToOwners      bool              `yaml:"to_owners"`
	Domain        string            `yaml:"domain"`
	Addresses     map[string]string `yaml:"addresses"`
	OptOut        Addresses         `yaml:"opt_out"`
	Snooze        []model.Snooze    `yaml:"snooze"`
	Webhook       Secret            `yaml:"webhook"`
	SMTP          struct {
		Server   string `yaml:"server"`
		Security string `yaml:"security"`
		From     string `yaml:"from"`
		User     string `yaml:"user"`
		Password Secret `yaml:"password"`
		CAFile   string `yaml:"ca_file"`
	} `yaml:"smtp"`
}

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""
}

func (s *Settings) checkReports(c *Config) (err error) {
	r, o := s.Reports, &c.Reports
	*o = report.Options{Site: strings.TrimRight(s.PublicURL, "/"), Every: min(c.Collector.Poll, time.Minute), ToOwners: r.ToOwners, OptOut: r.OptOut,
		Domain: strings.TrimPrefix(r.Domain, "@"), Addresses: r.Addresses, Readers: map[report.Subject]string{}}
	if o.Webhook, err = r.Webhook.read("reports: webhook", "THRUM_WEBHOOK"); err != nil {
		return err
	}
	if o.Schedule, err = cron.ParseStandard("CRON_TZ=UTC " + cmp.Or(r.Schedule, "0 8 * * MON")); err != nil || strings.HasPrefix(r.Schedule, "@every") {
		return fmt.Errorf(`reports: schedule: %q is not a cron line like "0 8 * * MON"`, r.Schedule)
	}
	for _, text := range r.Admins {
		list, err := mail.ParseAddressList(text)
		if err != nil {
			return fmt.Errorf("reports: admins: %q is not a mail address", text)
		}
		for _, address := range list {
			o.Admins = append(o.Admins, address.Address)
		}
	}
	for name, text := range r.Addresses {
		if _, err := mail.ParseAddress(text); err != nil {
			return fmt.Errorf("reports: addresses: %q, of %q, is not one mail address", text, name)
		}
	}
	for _, snooze := range r.Snooze {
		if _, err := time.Parse(time.DateOnly, snooze.Until); err != nil || snooze.Job == "" || snooze.Reason == "" {
			return fmt.Errorf("reports: snooze: %q needs a job, a reason, and an until like 2027-03-31", snooze.Job)
		}
	}
	c.Reporting = map[string]question.Reporting{}
	for i, cluster := range s.Clusters {
		name := c.Collector.Clusters[i].Name
		o.Clusters = append(o.Clusters, name)
		c.Reporting[name] = question.Reporting{Queues: slices.Sorted(maps.Keys(cluster.QueueOwners)), Snoozes: r.Snooze, LeastMBSeconds: float64(cmp.Or(r.LeastGiBHours, 100)) * 1024 * 3600}
		for queue, owner := range cluster.QueueOwners {
			o.Readers[report.Subject{Cluster: name, Kind: model.ForQueue, Name: queue}] = owner
		}
		for team, members := range cluster.Teams {
			o.Readers[report.Subject{Cluster: name, Kind: model.ForTeam, Name: team}] = members.Lead
		}
	}
	if o.Mail, err = r.mailServer(); err != nil {
		return fmt.Errorf("reports: smtp: %w", err)
	}
	_, domainErr := mail.ParseAddress("a@" + o.Domain)
	switch {
	case s.PublicURL != "" && (!isWebAddress(s.PublicURL) || strings.ContainsAny(s.PublicURL, "@?# ")):
		return errors.New("public_url: it is not an address like https://thrum.example.com")
	case o.Webhook != "" && !isWebAddress(o.Webhook):
		return errors.New("reports: webhook: it is not an address like https://hooks.example.com/abc")
	case o.Domain != "" && domainErr != nil:
		return fmt.Errorf("reports: domain: %q is not one like example.com", r.Domain)
	case o.Site == "" && (o.Mail != nil || o.Webhook != ""):
		return errors.New("reports: set public_url, the address of the pages that they link to")
	}
	return nil
}

func (r Reports) mailServer() (*report.MailServer, error) {
	settings := r.SMTP
	if settings.Server == "" {
		return nil, nil
	}
	host, portText, err := net.SplitHostPort(settings.Server)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("server: %q is not like mail.example.com:587", settings.Server)
	}
	server := &report.MailServer{Host: host, Port: int(port), Security: strings.ToLower(cmp.Or(settings.Security, map[bool]string{false: report.StartTLS, true: report.TLS}[port == 465])),
		From: settings.From, User: settings.User}
	if server.Password, err = settings.Password.read("password", "THRUM_SMTP_PASSWORD"); err != nil {
		return nil, err
	}
	switch _, err := mail.ParseAddress(settings.From); {
	case err != nil:
		return nil, fmt.Errorf("from: %q is not a mail address", settings.From)
	case !slices.Contains([]string{report.StartTLS, report.TLS, report.Plain}, server.Security):
		return nil, fmt.Errorf("security: %q is not starttls, tls or none", settings.Security)
	case server.User != "" && server.Security == report.Plain:
		return nil, errors.New("a login is sent only with starttls or tls")
	case server.User != "" && server.Password == "":
		return nil, errors.New("a user needs a password, or THRUM_SMTP_PASSWORD")
	}
	if server.TLS, err = hadoop.TLSConfig(settings.CAFile); err == nil {
		server.TLS.ServerName = host
	}
	return server, err
}
