package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/internal/alert"
)

const (
	// firesFor is how long Alertmanager keeps an alert firing without a refresh. Watch, deadline and odd alerts fire for just this long.
	firesFor = time.Hour
	// firesAtMost ends an alert whose resolved notice never comes.
	firesAtMost = 7 * 24 * time.Hour
	// maxFiring bounds the alerts that are refreshed. Past it, those that end soonest are no longer refreshed, and expire.
	maxFiring = 20_000
)

// alertmanager speaks version 2 of Alertmanager's API. That keeps alerts in memory
// alone, and ends each at its endsAt, so those that still fire are sent again and again.
type alertmanager struct {
	*Endpoint
	deployment string
	every      time.Duration
	// forgotten holds the ids of alerts that were resolved before they arrived. A forgotten user's
	// resolved notice has another Kafka key than its alert, so it can be read first.
	forgotten map[string]time.Time
	// firing holds alerts by id. Those that have ended stay until the next refresh.
	// unrefreshed lists the ids that the current refresh has yet to send, and refreshed is when it began.
	firing      map[string]firingAlert
	unrefreshed []string
	refreshed   time.Time
}

type firingAlert struct {
	Labels      labels            `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

// labels are an alert's identity.
type labels struct {
	Name       string `json:"alertname"`
	Deployment string `json:"deployment"`
	Incident   string `json:"incident"`
	ID         string `json:"id"`
	User       string `json:"user,omitempty"`
}

func newAlertmanager(e *Endpoint, deployment string, every time.Duration) *alertmanager {
	return &alertmanager{Endpoint: e, deployment: deployment, every: every, firing: map[string]firingAlert{}, forgotten: map[string]time.Time{}}
}

// take notes the alert that a notice starts or ends, as if it were sent now. It reports false if there is nothing to send.
func (a *alertmanager) take(n *notice, now time.Time) (f firingAlert, ok bool) {
	id, kind, ends := n.ID, n.Kind, now.Add(firesFor)
	switch kind {
	case alert.Overdue, alert.Feed:
		ends = now.Add(firesAtMost)
	case alert.Resolved:
		id, kind, ends = n.Resolved.ID, n.Resolved.Kind, now
	}
	f, known := a.firing[id]
	if n.Resolved != nil && kind == alert.Overdue && n.User == "" && !known {
		a.forgotten[id] = now
	}
	if _, forgotten := a.forgotten[id]; forgotten || kind == "" {
		return f, false
	}
	if !known {
		f = firingAlert{
			Labels: labels{
				Name: "Nextwhen" + strings.ToUpper(string(kind[:1])) + string(kind[1:]), Deployment: a.deployment, Incident: cmp.Or(n.Incident, id), ID: id, User: n.User,
			},
			Annotations: map[string]string{"summary": n.Summary()}, StartsAt: earlier(n.written, now), // another processor's clock may be ahead
		}
	}
	f.EndsAt = ends
	if a.firing[id] = f; len(a.firing) > maxFiring {
		soonest := slices.SortedFunc(maps.Keys(a.firing), func(x, y string) int { return a.firing[x].EndsAt.Compare(a.firing[y].EndsAt) })
		for _, id := range soonest[:maxFiring/10] {
			delete(a.firing, id)
		}
	}
	return f, true
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func (a *alertmanager) send(ctx context.Context, notices []notice) error {
	now := time.Now()
	var alerts []firingAlert
	for i := range notices {
		if f, ok := a.take(&notices[i], now); ok {
			alerts = append(alerts, f)
		}
	}
	return a.postAlerts(ctx, alerts, now)
}

func (a *alertmanager) recall(n *notice) { a.take(n, n.written) }

func (a *alertmanager) refresh(ctx context.Context) (more bool, err error) {
	now := time.Now()
	if len(a.unrefreshed) == 0 && now.Sub(a.refreshed) >= a.every {
		maps.DeleteFunc(a.firing, func(_ string, f firingAlert) bool { return !f.EndsAt.After(now) })
		maps.DeleteFunc(a.forgotten, func(_ string, at time.Time) bool { return now.Sub(at) > firesAtMost })
		a.unrefreshed, a.refreshed = slices.Collect(maps.Keys(a.firing)), now
	}
	some := a.unrefreshed[:min(len(a.unrefreshed), maxBatch)]
	var alerts []firingAlert
	for _, id := range some {
		if f, still := a.firing[id]; still {
			alerts = append(alerts, f)
		}
	}
	// Alertmanager keeps the valid alerts of a request that it refuses.
	if err := a.postAlerts(ctx, alerts, now); err != nil && !errors.Is(err, errRefused) {
		return false, err
	}
	a.unrefreshed = a.unrefreshed[len(some):]
	return len(a.unrefreshed) > 0, nil
}

func (a *alertmanager) postAlerts(ctx context.Context, alerts []firingAlert, now time.Time) error {
	if len(alerts) == 0 {
		return nil
	}
	for i := range alerts {
		alerts[i].EndsAt = earlier(alerts[i].EndsAt, now.Add(firesFor))
	}
	body, err := json.Marshal(alerts)
	if err != nil {
		return err
	}
	to := a.url
	if !strings.HasSuffix(to.Path, "/api/v2/alerts") {
		to = to.JoinPath("api/v2/alerts")
	}
	return a.post(ctx, to, body)
}
