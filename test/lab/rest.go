package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// Ask is an application that holds Count containers for good. They run nothing.
type Ask struct {
	Queue, User, Label string
	AMMB               int // 1024 by default
	Count, MB, Vcores  int
	// Stuck keeps one request pending, and so its user active.
	Stuck bool
}

// Submit submits it, and gives its id without waiting.
func (l *Lab) Submit(ctx context.Context, ask Ask) (string, error) {
	return l.submit(ctx, ask, "ASKER", fmt.Sprintf("%s -Xmx96m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -cp '%s' Asker %d %d %d %t",
		filepath.Join(l.JavaHome, "bin", "java"), l.classpath(), ask.Count, cmp.Or(ask.MB, 1024), cmp.Or(ask.Vcores, 1), ask.Stuck))
}

// Sleep submits an application whose AM sleeps and fails, as it never registers. It costs no JVM.
func (l *Lab) Sleep(ctx context.Context, queue string, seconds int) (string, error) {
	return l.submit(ctx, Ask{Queue: queue}, "SLEEPER", fmt.Sprint("sleep ", seconds))
}

func (l *Lab) submit(ctx context.Context, ask Ask, kind, command string) (string, error) {
	apps, as := l.RM()+"/ws/v1/cluster/apps", "?user.name="+cmp.Or(ask.User, "alice")
	reply, err := send(ctx, http.MethodPost, apps+"/new-application"+as, "application/json", "")
	var created struct {
		ID string `json:"application-id"`
	}
	if err == nil {
		err = json.Unmarshal(reply, &created)
	}
	if err != nil {
		return "", err
	}
	_, err = send(ctx, http.MethodPost, apps+as, "application/xml", fmt.Sprintf(`<application-submission-context>
		<application-id>%s</application-id><application-name>ask</application-name><queue>%s</queue><application-type>%s</application-type>
		<am-container-spec><commands><command>%s</command></commands></am-container-spec><max-app-attempts>1</max-app-attempts>
		<resource><memory>%d</memory><vCores>1</vCores></resource><app-node-label-expression>%s</app-node-label-expression>
		</application-submission-context>`, created.ID, ask.Queue, kind, command, cmp.Or(ask.AMMB, 1024), ask.Label))
	return created.ID, err
}

// Reconfigure changes the Capacity Scheduler's settings at once. The lab must have been started Mutable.
func (l *Lab) Reconfigure(ctx context.Context, settings Properties) error {
	var entries strings.Builder
	for key, value := range settings {
		fmt.Fprintf(&entries, "<entry><key>%s</key><value>%s</value></entry>", key, value)
	}
	_, err := send(ctx, http.MethodPut, l.RM()+"/ws/v1/cluster/scheduler-conf?user.name=admin", "application/xml",
		"<sched-conf><global-updates>"+entries.String()+"</global-updates></sched-conf>")
	return err
}

// RemoveNodes decommissions both NodeManagers.
func (l *Lab) RemoveNodes(ctx context.Context) error {
	if err := os.WriteFile(l.path("conf", "excluded"), []byte("localhost\n127.0.0.1\n"), 0o644); err != nil {
		return err
	}
	return l.Admin(ctx, "-refreshNodes")
}
