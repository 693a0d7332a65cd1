package config

import (
	"errors"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/internal/alert"
)

func (s *Service) declareAlerts() []Setting {
	return slices.Concat([]Setting{
		key("alerts.overdue", &s.Query.Overdue, 0, "Alert when a user's silence passes this quantile of their predicted wait, such as 0.99. 0 never does.").flag("overdue"),
		key("alerts.odd", &s.Query.Odd, 0, "Alert on odd behaviour, such as a flood or a new type, within this budget of false alerts a day, such as 1. 0 never does.").flag("odd"),
		key("alerts.cooldown", &s.Alerts.Cooldown, time.Hour, "The least event time between two alerts of one watch, or for one odd behaviour, for one user.").flag("cooldown"),
		key("alerts.grace", &s.Alerts.Grace, 5*time.Second, "How long an overdue alert waits for an event that is still on its way to Kafka."),
		key("alerts.max_lag", &s.Alerts.MaxLag, time.Minute, "The wait in Kafka past which events are a backlog, and raise no alert."),
		key("alerts.max_hold", &s.Alerts.MaxHold, 15*time.Minute, "How long a stall of part of the feed holds back its users' overdue alerts. 0 turns feed alerts off, and holds nothing back."),
		key("alerts.replay", &s.Alerts.Replay, false, "For a fast replay: alert for every overdue silence, even in a backlog or a stall, or if it has ended."),
	}, s.Receivers.declare())
}

// checkAlerts also adds their topic to the layout, if there are to be any.
func (s *Service) checkAlerts() error {
	if s.Kafka.Layout.Alerts = ""; alert.Asked(s.Query) {
		s.Kafka.Layout.Alerts = s.Kafka.Alerts
	}
	if s.Alerts.Replay {
		s.Alerts.MaxHold = 0
	}
	switch {
	case !(s.Query.Odd >= 0 && s.Query.Odd <= 1e6):
		return errors.New("alerts.odd must be a number of false alerts a day, up to a million, such as 1; or 0 for no odd alerts")
	case !(s.Query.Overdue >= 0 && s.Query.Overdue < 1):
		return errors.New("alerts.overdue must be a quantile above 0 and below 1, such as 0.99; or 0 for no overdue alerts")
	case s.Alerts.Cooldown < 0 || s.Alerts.Grace < 0 || s.Alerts.Grace > 7*day:
		return errors.New("alerts.cooldown must not be negative, and alerts.grace must be from 0 to 7 days")
	case s.Alerts.MaxHold < 0:
		return errors.New("alerts.max_hold must not be negative")
	case s.Alerts.MaxLag < 2*time.Second:
		return errors.New("alerts.max_lag must be 2s or more")
	case s.Kafka.Alerts == "":
		return errors.New("kafka.topics.alerts must have a name")
	}
	return nil
}
