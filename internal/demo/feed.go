package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/stream"
)

const (
	// feedEvery is the pace at which a person can follow.
	feedEvery  = 2 * time.Second
	feedLayout = "%-5s  %-5s  %-5s  %-11s  %-15s  %-22s  %s\n"
)

// prediction is what the feed reads of an output record, as any consumer would.
type prediction struct {
	User, Type string
	Time       time.Time
	Model      int
	Next       []struct {
		Type string
		P    float64
	}
	Wait struct{ P10, P50, P90 *float64 }
}

// followPredictions shows a prediction now and then. It takes whichever of the live
// model's is settled next, right or wrong.
func (s *story) followPredictions(ctx context.Context, svc *service.Service) error {
	latest := map[string]prediction{}
	var due time.Time
	return unlessStopped(ctx, stream.Tail(ctx, svc.Kafka, svc.Config.Kafka.Layout.Predictions, true, func(records []kafka.Record) error {
		for _, record := range records {
			var now prediction
			s.predictions++
			if json.Unmarshal(record.Value, &now) != nil || len(now.Next) == 0 {
				continue // a visitor may replay undated events into the demo
			}
			before, known := latest[now.User]
			if known && before.Model == now.Model && now.Time.After(s.began) && time.Now().After(due) {
				s.showPrediction(before, now)
				due = time.Now().Add(feedEvery)
			}
			if known || len(latest) < shoppers {
				latest[now.User] = now
			}
		}
		return nil
	}))
}

func (s *story) showPrediction(p, outcome prediction) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.inFeed {
		fmt.Fprintf(s.out, "\n"+feedLayout, "", "model", "user", "did", "likeliest next", "in (p10 to p90)", "what happened")
		s.inFeed = true
	}
	likeliest, mark := p.Next[0], " "
	if likeliest.Type == outcome.Type {
		mark = "✓"
	}
	fmt.Fprintf(s.out, feedLayout, s.clock(), fmt.Sprint(p.Model), display.Text(p.User), display.Text(p.Type),
		fmt.Sprintf("%2.0f%% %s", 100*likeliest.P, display.Text(likeliest.Type)),
		fmt.Sprintf("%s (%s to %s)", wait(p.Wait.P50), wait(p.Wait.P10), wait(p.Wait.P90)),
		fmt.Sprintf("%s %s after %s", mark, display.Text(outcome.Type), wait(new(outcome.Time.Sub(p.Time).Seconds()))))
}

func wait(seconds *float64) string {
	if seconds == nil {
		return "?"
	}
	return fmt.Sprintf("%.1fs", *seconds)
}
