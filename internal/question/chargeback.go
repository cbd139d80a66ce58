package question

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"thrum/analyzer/queues"
	"thrum/internal/answer"
	"thrum/model"
	"thrum/store"
)

// Billing is a cluster's rates and teams.
type Billing struct {
	GiBHour, VcoreHour *float64
	Currency           string
	// An owner's team goes before their queue's. A queue's descendants inherit its team.
	OwnerTeams, QueueTeams map[string]string
}

const noTeam = "(no team)"

func (b Billing) team(account store.Totals) string {
	if team, ok := b.OwnerTeams[account.Owner]; ok {
		return team
	}
	for path := account.Queue; path != ""; path = model.ParentPath(path) {
		if team, ok := b.QueueTeams[path]; ok {
			return team
		}
	}
	return noTeam
}

func chargebackQuestion() Question {
	return Question{answer: answerChargeback, Question: answer.Question{Name: "chargeback", Summary: "Charge each team, queue or user for what it was allocated",
		Parameters: parameters(entire, answer.Parameter{Name: "group", Help: "who is charged (default team, or queue if there are no teams)", Choices: []string{"team", "queue", "user", "owner"}})}}
}

type charge struct {
	payer                   string
	apps                    int64
	mbSeconds, vcoreSeconds *float64
	estimated               *float64 // of mbSeconds
	cents, share            *float64
	currency                string
}

func answerChargeback(ctx context.Context, r *request) (*answer.Answer, error) {
	group := r.values.Get("group")
	if group == "" {
		group = "queue"
		for _, billing := range r.Billing {
			if len(billing.OwnerTeams)+len(billing.QueueTeams) > 0 {
				group = "team"
			}
		}
	}
	charges, err := gather(ctx, r, "No application that matches ran", func(span store.Range) ([]charge, error) {
		accounts, err := r.Store.Totals(ctx, store.Selection{Ranges: []store.Range{span}, Filter: r.filter}, store.PerAccount, store.Page{})
		if err != nil {
			return nil, err
		}
		billing := r.Billing[span.Cluster.Name]
		if billing.GiBHour == nil && billing.VcoreHour == nil {
			r.noteOn(span, "There is no cost, as the config has no rates.")
		}
		return bill(accounts, billing, group), r.noteGaps(ctx, span)
	})
	fields := []answer.Field[charge]{
		field("apps", answer.Count, "Apps", 2, func(c *charge) any { return c.apps }),
		field("allocated_mb_seconds", answer.MBSeconds, "Memory", 1, func(c *charge) any { return whole(c.mbSeconds) }),
		field("allocated_vcore_seconds", answer.CoreSeconds, "Vcores", 1, func(c *charge) any { return whole(c.vcoreSeconds) }),
		field("estimated_mb_seconds", answer.MBSeconds, "Estimated", 0, func(c *charge) any { return whole(c.estimated) }),
		field("memory_share", answer.Share, "Of memory", 2, func(c *charge) any { return rounded(c.share) }),
		field("cost", answer.Money, "Cost", 1, func(c *charge) any { return queues.Ratio(c.cents, new(100.0)) }),
		field("currency", answer.Text, "", 1, func(c *charge) any { return c.currency }),
	}
	a := tabulate(r, append([]answer.Field[charge]{elastic(field(group, answer.Text, group, 1, func(c *charge) any { return c.payer }))}, fields...), charges)
	if len(charges) > 0 {
		total := totalCharge(charges)
		a.Totals = answer.Tabulate(fields, []charge{total}).Rows[0]
		a.Summary = fmt.Sprintf("In all: %s, %s GiB-hours, %s vcore-hours", model.Count(total.apps, "application"),
			answer.MBSeconds.Format(model.Or(total.mbSeconds, 0)), answer.CoreSeconds.Format(model.Or(total.vcoreSeconds, 0)))
		if total.cents != nil {
			a.Summary += strings.TrimRight(", "+answer.Money.Format(*total.cents/100)+" "+total.currency, " ")
		}
		if a.Summary += "." + describeEstimate(total.estimated); total.estimated != nil {
			show(a, "estimated_mb_seconds")
		}
	}
	return a, err
}

// totalCharge has no cost if the clusters' currencies differ.
func totalCharge(charges []inCluster[charge]) charge {
	total := charge{currency: charges[0].item.currency}
	for _, c := range charges {
		total.add(c.item.apps, c.item.mbSeconds, c.item.vcoreSeconds, c.item.estimated)
		model.Add(&total.cents, c.item.cents)
	}
	if slices.ContainsFunc(charges, func(c inCluster[charge]) bool { return c.item.currency != total.currency }) {
		total.cents, total.currency = nil, ""
	}
	return total
}

func (c *charge) add(apps int64, mbSeconds, vcoreSeconds, estimated *float64) {
	c.apps += apps
	model.Add(&c.estimated, estimated)
	model.Add(&c.mbSeconds, mbSeconds)
	model.Add(&c.vcoreSeconds, vcoreSeconds)
}

// bill gives the largest charge first.
func bill(accounts []store.Totals, billing Billing, group string) []charge {
	byPayer := map[string]charge{}
	var all charge
	for _, account := range accounts {
		payer := map[string]string{"team": billing.team(account), "queue": account.Queue, "user": account.User, "owner": account.Owner}[group]
		c := byPayer[payer]
		c.payer, c.currency = payer, billing.Currency
		c.add(account.Apps, account.AllocatedMBSeconds, account.AllocatedVcoreSeconds, account.EstimatedMBSeconds)
		all.add(account.Apps, account.AllocatedMBSeconds, account.AllocatedVcoreSeconds, account.EstimatedMBSeconds)
		byPayer[payer] = c
	}
	charges := slices.SortedFunc(maps.Values(byPayer), func(a, b charge) int {
		return cmp.Or(cmp.Compare(model.Or(b.mbSeconds, -1), model.Or(a.mbSeconds, -1)), cmp.Compare(a.payer, b.payer))
	})
	var mb, vcores, cents runningRound
	for i := range charges {
		c := &charges[i]
		if c.share = queues.Ratio(c.mbSeconds, all.mbSeconds); c.mbSeconds != nil && (billing.GiBHour != nil || billing.VcoreHour != nil) {
			c.cents = cents.next(new(100 * (*c.mbSeconds/1024*model.Or(billing.GiBHour, 0) + model.Or(c.vcoreSeconds, 0)*model.Or(billing.VcoreHour, 0)) / 3600))
		}
		c.mbSeconds, c.vcoreSeconds = mb.next(c.mbSeconds), vcores.next(c.vcoreSeconds)
	}
	return charges
}

// runningRound rounds amounts to whole numbers that add up to their rounded sum, however they are grouped.
type runningRound struct{ exact float64 }

func (r *runningRound) next(amount *float64) *float64 {
	if amount == nil {
		return nil
	}
	before := math.Round(r.exact)
	r.exact += *amount
	return new(math.Round(r.exact) - before)
}
