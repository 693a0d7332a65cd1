package service

import (
	"context"

	"github.com/nextwhen/nextwhen/internal/notify"
)

func (s *Service) openNotifier(ctx context.Context) error {
	options, err := s.Config.Receivers.Options(s.Config.Kafka.Layout.Alerts)
	switch {
	case err != nil || !options.Any():
	case options.Topic == "":
		s.log.Warn("a receiver of alerts is set, but no alert is turned on: give --overdue, --odd, or a threshold to a watch")
	default:
		s.notifier, err = notify.New(ctx, s.Kafka, s.Store, options, s.log)
	}
	return err
}
