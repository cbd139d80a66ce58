package waste

import (
	"math"

	"thrum/analyzer/engine"
	"thrum/model"
)

// Estimate gives the application with the allocation that its containers add up to, and at least
// what it was seen to have. With a container of unknown size, it is left as it is.
//
// Two maps of 4096 MB that ran 100 s each, under an AM of 2048 MB that ran 120 s, make
// 2 × 4096 × 100 + 2048 × 120 = 1,064,960 MB-s, and 320 vcore-seconds.
func Estimate(run model.Run, cpuScheduled *bool) model.App {
	app, groups := run.App, run.Groups
	if app.Engine() == model.MapReduce { // its counters leave the AM out
		am := engine.MapReduceAM(run.Settings)
		groups = append([]model.Group{{GrantedMB: run.Rounding.Grant(am.RequestMB()), Cores: am.Cores, Seconds: model.Or(app.RunSeconds(), 0)}}, groups...)
	}
	var mbSeconds, vcoreSeconds float64
	for _, g := range groups {
		if g.GrantedMB == 0 && g.Seconds > 0 {
			return app
		}
		vcores := 1.0
		if model.Or(cpuScheduled, false) {
			vcores = float64(g.Cores)
		}
		mbSeconds, vcoreSeconds = mbSeconds+float64(g.GrantedMB)*g.Seconds, vcoreSeconds+vcores*g.Seconds
	}
	atLeast := func(seen *int64, sum float64) *int64 {
		return new(max(model.Or(seen, 0), int64(math.Round(min(sum, 1<<53)))))
	}
	app.MBSeconds, app.VcoreSeconds = atLeast(app.MBSeconds, mbSeconds), atLeast(app.VcoreSeconds, vcoreSeconds)
	return app
}
