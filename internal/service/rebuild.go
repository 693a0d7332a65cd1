package service

import (
	"context"
	"errors"
	"log/slog"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/stream"
)

// Rebuild runs stream.Rebuild, with the embedded servers in place of those that are not set.
func Rebuild(ctx context.Context, c *config.Config, log *slog.Logger, progress func(float64)) (_ stream.Rebuilt, err error) {
	s := &Service{Config: *c, log: log}
	s.Config.Role = config.RolePredict
	defer func() { err = errors.Join(err, s.close()) }()
	if err := s.embed(); err != nil {
		return stream.Rebuilt{}, err
	}
	st, err := OpenStore(ctx, &s.Config)
	if err != nil {
		return stream.Rebuilt{}, err
	}
	defer st.Close()
	client, err := OpenKafka(ctx, &s.Config)
	if err != nil {
		return stream.Rebuilt{}, err
	}
	defer client.Close()
	return stream.Rebuild(ctx, client, st, c.Kafka.Layout, s.streamOptions(), log, progress)
}
