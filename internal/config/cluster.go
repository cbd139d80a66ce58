package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"thrum/analyzer/waste"
	"thrum/collector"
	"thrum/collector/hadoop"
	"thrum/collector/mapreduce"
	"thrum/internal/question"
	"thrum/model"
)

var namePattern = regexp.MustCompile(`^[^\p{Cc}]{1,63}$`)

func (c Cluster) check() (collector.Cluster, error) {
	c, siteErr := c.withSite()
	cluster := collector.Cluster{Name: cmp.Or(strings.TrimSpace(c.Name), DefaultCluster), Backfill: model.Or(c.Backfill, true),
		Owners: waste.Owners{Accounts: c.Owners, Queues: c.QueueOwners}, RMTimeout: c.Timeout.or(30 * time.Second),
		HistoryTimeout: c.HistoryTimeout.or(2 * time.Minute), HistoryRequests: int(cmp.Or(c.HistoryRequests, 2)),
		JobLimits: mapreduce.Limits{MaxTasks: int64(cmp.Or(c.MaxJobTasks, 50_000)), DetailMBSeconds: int64(cmp.Or(c.DetailGiBHours, 100)) * 1024 * 3600}}
	rm, rmErr := c.RM.check("rm")
	// A gateway hides the nodes.
	if model.Or(c.NodeMetrics, c.Gateway.User == "" && (rm == nil || !strings.HasSuffix(rm[0], hadoop.KnoxRM))) {
		cluster.NodeRequests = int(cmp.Or(c.NodeRequests, 32))
	}
	mapReduce, mapReduceErr := c.MRHistory.check("mr_history")
	spark, sparkErr := c.SparkHistory.check("spark_history")
	tez, tezErr := c.TezHistory.check("tez_history")
	jobFolders, jobFoldersErr := c.MRLogs.folders("mr_logs")
	sparkFolders, sparkFoldersErr := c.SparkLogs.folders("spark_logs")
	if err := cmp.Or(siteErr, rmErr, mapReduceErr, sparkErr, tezErr, jobFoldersErr, sparkFoldersErr); err != nil {
		return cluster, err
	}
	cluster.RM, cluster.History = rm, map[model.Engine][]string{model.MapReduce: mapReduce, model.Spark: spark, model.Tez: tez}
	cluster.Folders = map[model.Engine][]hadoop.Folder{model.MapReduce: jobFolders, model.Spark: sparkFolders}
	var err error
	if cluster.Access, err = c.access(cluster); err != nil {
		return cluster, err
	}
	switch cluster.Zone, err = time.LoadLocation(c.TimeZone); {
	case err != nil || c.TimeZone == "Local": // "Local" would mean something else on each machine that shares the database
		return cluster, fmt.Errorf("time_zone: %q is not a zone like Europe/Berlin", c.TimeZone)
	case !namePattern.MatchString(cluster.Name):
		return cluster, fmt.Errorf("name: %q is not one line of up to 63 characters", cluster.Name)
	case len(rm) == 0:
		return cluster, errors.New("rm: no ResourceManager is given: pass --rm http://HOST:8088")
	case cluster.NodeRequests > mostNodeRequests:
		return cluster, fmt.Errorf("node_requests: the most is %d", mostNodeRequests)
	case cluster.HistoryRequests > mostInParallel:
		return cluster, fmt.Errorf("history_requests: the most is %d", mostInParallel)
	}
	for path, owner := range c.QueueOwners {
		if !model.Under(path, "root") {
			return cluster, fmt.Errorf("queue_owners: %q is not a full path like root.etl", path)
		} else if owner == "" {
			return cluster, fmt.Errorf("queue_owners: %q has no owner", path)
		}
	}
	for _, path := range c.Movable.Queues {
		if !model.Under(path, "root") {
			return cluster, fmt.Errorf("movable: %q is not a full path like root.etl", path)
		}
	}
	for account, owner := range c.Owners {
		if owner == "" {
			return cluster, fmt.Errorf("owners: %q has no owner", account)
		}
	}
	return cluster, nil
}

func (c Cluster) billing() (question.Billing, error) {
	billing := question.Billing{GiBHour: (*float64)(c.Rates.GiBHour), VcoreHour: (*float64)(c.Rates.VcoreHour), Currency: c.Rates.Currency,
		OwnerTeams: map[string]string{}, QueueTeams: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(c.Teams)) {
		team := c.Teams[name]
		for i, member := range slices.Concat(team.Owners, team.Queues) {
			teams := billing.OwnerTeams
			if i >= len(team.Owners) {
				if teams = billing.QueueTeams; !model.Under(member, "root") {
					return billing, fmt.Errorf("teams: %q is not a full path like root.etl", member)
				}
			}
			if other, taken := teams[member]; taken && other != name {
				return billing, fmt.Errorf("teams: %q is in both %q and %q", member, other, name)
			}
			teams[member] = name
		}
	}
	return billing, nil
}

func (a *Addresses) check(key string) (addresses []string, err error) {
	for _, text := range *a {
		address, err := hadoop.ParseAddress(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

func (f *Texts) folders(key string) (folders []hadoop.Folder, err error) {
	for _, text := range *f {
		folder, err := hadoop.ParseFolder(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders, nil
}
