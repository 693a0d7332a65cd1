package alert

import "time"

const (
	// sameIncident is the time between two of a user's events within which their alerts are of one incident.
	sameIncident = 5 * time.Minute
	// longestChain is the same for an event whose chain of causes leads back to the first.
	longestChain = 24 * time.Hour
)

// joinIncident returns the incident of an alert on the user's newest event. One that starts a new incident gives it its id.
func (a *Alerter) joinIncident(id string) string {
	s := &a.state
	chained := a.root != nil && *a.root <= s.incidentAt
	if len(s.incident) > 0 && (chained || a.profile.Last().Time.Since(s.incidentAt) <= sameIncident.Seconds()) {
		id = string(s.incident)
	}
	a.enterIncident(id)
	return id
}

// enterIncident makes an incident that of the user's next alert.
func (a *Alerter) enterIncident(id string) {
	a.state.incident, a.state.incidentAt = append(a.state.incident[:0], id...), a.profile.Last().Time
}

// leaveOldIncident drops an incident that no later alert can join.
func (a *Alerter) leaveOldIncident() {
	s, longest := &a.state, sameIncident
	if a.query.Causes {
		longest = longestChain
	}
	if len(s.incident) > 0 && a.profile.Last().Time.Since(s.incidentAt) > longest.Seconds() {
		s.incident = s.incident[:0]
	}
}
