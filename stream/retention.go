package stream

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
)

// A rebuild needs the internal topic as far back as every input topic reaches.
var retentionSettings = []string{"retention.ms", "retention.bytes"}

// longest returns the greatest value of a setting among some topics, where −1 is no limit, and false if one does not show it.
func longest(ctx context.Context, client *kafka.Client, setting string, topics ...string) (limit int64, known bool) {
	for _, topic := range topics {
		own, err := strconv.ParseInt(client.Settings(ctx, topic)[setting], 10, 64)
		if err != nil {
			return 0, false
		}
		if limit != -1 && (own == -1 || own > limit) {
			limit = own
		}
	}
	return limit, true
}

func (l *Layout) internalSettings(ctx context.Context, client *kafka.Client) map[string]string {
	settings := map[string]string{"cleanup.policy": "delete"}
	for _, setting := range retentionSettings {
		if limit, known := longest(ctx, client, setting, l.Events...); known {
			settings[setting] = strconv.FormatInt(limit, 10)
		}
	}
	return settings
}

// Retention is what is known of the internal topic's.
type Retention struct {
	// Time is how long it keeps records, or 0 if that is unknown.
	Time time.Duration
	// Warning, unless empty, says why a rebuild from Kafka might lack events.
	Warning string
}

// Retention compares the internal topic's with the inputs'.
func (l *Layout) Retention(ctx context.Context, client *kafka.Client) (r Retention) {
	const risk = "so a rebuild after a loss of Redis may lack events"
	for _, setting := range retentionSettings {
		own, ownKnown := longest(ctx, client, setting, l.Internal)
		needed, known := longest(ctx, client, setting, l.Events...)
		if setting == "retention.ms" && ownKnown {
			r.Time = time.Duration(min(uint64(own), math.MaxInt64/1_000_000)) * time.Millisecond
		}
		switch {
		case setting == "retention.ms" && (!known || !ownKnown):
			r.Warning = fmt.Sprintf("the topics' retention cannot be read, %s: give %s at least that of %v, or ask for DescribeConfigs on them", risk, l.Internal, l.Events)
		case known && ownKnown && uint64(own) < uint64(needed):
			r.Warning = fmt.Sprintf("the topic %s has %s=%d and the input %d, %s: raise it to match", l.Internal, setting, own, needed, risk)
		}
	}
	return r
}

// followRetention reads it now and then, until ctx ends. A broker that is away must not look like a missing right.
func (p *Processor) followRetention(ctx context.Context) {
	for more := true; more; more = sleep(ctx, time.Minute) {
		found := p.layout.Retention(ctx, p.kafka)
		if _, err := p.kafka.Describe(ctx, p.layout.Internal); err != nil {
			continue
		}
		if before := p.retention.Swap(&found); found.Warning != "" && found.Warning != before.Warning {
			p.logger.Warn(found.Warning)
		}
	}
}
