//go:build unix

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
)

// traffic makes records of every route. A user's name starts with its kind:
// keyed as by Java, scattered over partitions and topics, or logging in from a device.
type traffic struct {
	client *kafka.Client
	topics []string
	random *rand.Rand
	users  int
	sent   int
	// earlier holds some records that have ids, to be sent again.
	earlier []addressed
}

type addressed struct {
	topic string
	kafka.Message
}

func (g *traffic) next() (topic string, m kafka.Message) {
	g.sent++
	// A few users are busy enough to overflow their histories.
	user := int(float64(g.users) * g.random.Float64() * g.random.Float64() * g.random.Float64())
	kind, at := g.random.IntN(8), 1_600_000_000_000+g.sent*100
	// Most events have an amount, some a category, and those of half the users an id.
	more := []string{"", fmt.Sprintf(`,"price":%.2f`, float64(g.random.IntN(9999))/100)}[min(1, g.random.IntN(4))]
	if g.random.IntN(8) == 0 {
		more += fmt.Sprintf(`,"plan":"p%d"`, g.random.IntN(3))
	}
	if user%8 < 4 {
		more += fmt.Sprintf(`,"messageId":"m%d"`, g.sent)
	}
	switch topic = g.topics[0]; {
	case len(g.earlier) > 0 && g.random.IntN(30) == 0:
		again := g.earlier[g.random.IntN(len(g.earlier))]
		return again.topic, again.Message
	case g.random.IntN(500) == 0:
		m.Partition, m.Value = g.random.IntN(homes), fmt.Appendf(nil, `{"broken":%d`, g.sent)
		return topic, m
	case user%4 < 2:
		at -= at%5000 + 60_000*(g.random.IntN(50)/49) // some tie, and some are late
		m.Key = fmt.Append(nil, "keyed", user)
		m.Value = fmt.Appendf(nil, `{"user":"%s","type":"t%d","time":%d%s}`, m.Key, kind, at, more)
	case user%4 == 2:
		topic, m.Partition = g.topics[g.random.IntN(2)], g.random.IntN(homes)
		m.Value = fmt.Appendf(nil, `{"user":"scattered%d","type":"t%d","time":%d%s}`, user, kind, at, more)
	default:
		known := "null"
		if g.random.IntN(4) == 0 {
			known = fmt.Sprintf(`"known%d"`, user)
		}
		m.Key = fmt.Append(nil, "device", user)
		m.Value = fmt.Appendf(nil, `{"type":"track","userId":%s,"anonymousId":"%s","event":"t%d","timestamp":%d%s}`, known, m.Key, kind, at, more)
	}
	if user%8 < 4 {
		g.earlier = append(g.earlier, addressed{topic, m})
	}
	return topic, m
}

// send writes some records, whatever that takes. One that lands twice is two records, to the checker too, unless it has an id.
func (g *traffic) send(ctx context.Context, records int) {
	byTopic := map[string][]kafka.Message{}
	for range records {
		topic, m := g.next()
		byTopic[topic] = append(byTopic[topic], m)
	}
	for topic, messages := range byTopic {
		for len(messages) > 0 && ctx.Err() == nil {
			if messages, _ = g.client.Produce(ctx, topic, messages); len(messages) > 0 {
				time.Sleep(100 * time.Millisecond)
			}
		}
	}
}

// flow sends until end is called, which returns once at least quota records are out.
func (g *traffic) flow(ctx context.Context, quota int) (end func()) {
	ending, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for goal := g.sent + quota; ctx.Err() == nil; {
			select {
			case <-ending:
				g.send(ctx, goal-g.sent)
				return
			case <-time.After(100 * time.Millisecond):
				g.send(ctx, max(20, (goal-g.sent)/25))
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(ending)
		<-ended
	})
}
