package hadoop

import (
	"regexp"
	"time"

	"thrum/model"
)

// MaxKeyBytes bounds users, queues and other names that are indexed, and MaxNameBytes the rest.
const (
	MaxKeyBytes  = 500
	MaxNameBytes = 1000
)

var yarnID = regexp.MustCompile(`^application_\d{1,19}_\d{1,19}$`)

// Listed makes an application of a row in a history server's list, with times in epoch milliseconds.
// It is not ok unless it ran on YARN and has ended.
func Listed(id, name, user, queue string, submitted, launched, finished int64) (app model.App, ok bool) {
	const longest = 20 * 365 * 24 * time.Hour
	app = model.App{ID: Text(id, MaxKeyBytes), Name: Text(name, MaxNameBytes), User: Text(user, MaxKeyBytes), Queue: Text(queue, MaxKeyBytes),
		State: model.StateFinished, FinalStatus: "UNDEFINED", Estimated: true, Submitted: time.UnixMilli(submitted).UTC(), Finished: time.UnixMilli(finished).UTC()}
	if launched >= submitted && launched <= finished {
		app.Launched = time.UnixMilli(launched).UTC()
	}
	return app, yarnID.MatchString(id) && submitted > 0 && finished >= submitted && finished-submitted < longest.Milliseconds()
}
