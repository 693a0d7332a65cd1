package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/store"
)

const (
	perWrite = 4000
	// Users come in this many kinds, each with its own seeded history and favourite type.
	kinds = 1009
)

func userID(n int) string { return "user-" + strconv.Itoa(n) }

// seed writes histories straight to Redis, since playing them through Kafka would take minutes.
func (l *load) seed(ctx context.Context) error {
	if err := l.config.Kafka.Layout.Prepare(ctx, l.client, l.config.Kafka.Partitions); err != nil {
		return err
	}
	st, err := service.OpenStore(ctx, l.config)
	if err != nil {
		return err
	}
	histories := make([][]byte, kinds)
	for i := range histories {
		histories[i] = l.fullHistory(i)
	}
	partitioner := kafka.NewPartitioner(l.config.Kafka.Partitions)
	homes := make([][]store.Write, len(partitioner))
	for i := range l.users {
		home := partitioner.Of([]byte(userID(i)))
		homes[home] = append(homes[home], store.Write{Name: userID(i), Value: histories[i%kinds]})
	}
	for home, users := range homes {
		claim, err := st.Claim(ctx, home)
		if err != nil {
			return err
		}
		batch := store.Batch{State: claim.State, Types: l.types, Retention: l.config.Retention}
		for batch.Users = range slices.Chunk(users, perWrite) {
			if err := claim.Apply(ctx, &batch); err != nil {
				return err
			}
			batch.Types = nil
		}
	}
	if l.learnable {
		return l.startLog(ctx, st)
	}
	return nil
}

// startLog dates the training log after the seeded histories. It then knows that it
// lacks them, and takes each in with the user's next event, as the learner needs.
func (l *load) startLog(ctx context.Context, st *store.Store) error {
	log, err := st.ReadLog(ctx, l.config.Kafka.Partitions, l.config.History)
	if err != nil {
		return err
	}
	return st.RewriteLog(ctx, log, func(rule store.LogRule) store.LogRule {
		return rule.Narrow(1, event.FromTime(time.Now().Add(-time.Hour)))
	})
}

// typeOf draws the user's favourite a third of the time, so that a learner has something to find.
func (l *load) typeOf(user int) int {
	if l.random.IntN(3) == 0 {
		return user % kinds % len(l.types)
	}
	return l.random.IntN(len(l.types))
}

// attributesOf draws all but the country, which is the user's own.
func (l *load) attributesOf(user int) event.Attributes {
	return event.Attributes{
		event.NewNumber("price", float64(l.random.IntN(10_000))/100),
		event.NewNumber("items", float64(1+l.random.IntN(9))),
		event.NewCategory("channel", "c"+strconv.Itoa(l.random.IntN(4))),
		event.NewCategory("country", "k"+strconv.Itoa(user%kinds%20)),
	}
}

// fullHistory has events that are up to an hour apart, to the millisecond, and over a day old.
func (l *load) fullHistory(user int) []byte {
	var u profile.Profile
	at := event.FromTime(time.Now().Add(-100 * time.Hour).Truncate(time.Second))
	for range l.config.History.Events + 1 {
		at += event.Time(l.random.Int64N(3600e3)) * 1e6
		entry := event.Entry{Time: at, Type: event.Type(l.typeOf(user))}
		if l.attributes {
			entry.Attributes = new(l.attributesOf(user))
		}
		u.Insert(entry, l.config.History)
	}
	return profile.NewPacker(codec.NewTable(l.types...)).Pack(nil, &u)
}

// message returns an event of a random user, as an ordinary producer would write it.
func (l *load) message(at time.Time) kafka.Message {
	number := l.random.IntN(l.users)
	user := userID(number)
	value := fmt.Appendf(make([]byte, 0, 128), `{"user":"%s","type":"%s","time":"`, user, l.types[l.typeOf(number)])
	value = at.UTC().AppendFormat(value, "2006-01-02T15:04:05.000Z")
	if l.ids {
		value = fmt.Appendf(value, `","id":"%016x`, l.random.Uint64())
	}
	value = append(value, '"')
	if l.attributes {
		for _, a := range l.attributesOf(number) {
			format := `,"%s":%s`
			if a.Kind() == event.Category {
				format = `,"%s":"%s"`
			}
			value = fmt.Appendf(value, format, a.Name(), a.Text())
		}
	}
	value = append(value, '}')
	if l.unkeyed {
		return kafka.Message{Value: value, Partition: l.random.IntN(l.config.Kafka.Partitions)}
	}
	return kafka.Message{Key: []byte(user), Value: value}
}

// persist waits out the errors of a broker or a topic that is new.
func persist(ctx context.Context, try func() error) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (l *load) send(ctx context.Context, messages []kafka.Message) error {
	return persist(ctx, func() (err error) {
		messages, err = l.client.Produce(ctx, l.config.Kafka.Layout.Events[0], messages)
		return err
	})
}

// backlog writes events whose times end now.
func (l *load) backlog(ctx context.Context) error {
	if err := l.client.Create(ctx, l.config.Kafka.Layout.Events[0], l.config.Kafka.Partitions, nil); err != nil {
		return err
	}
	now := time.Now()
	for left := l.events; left > 0; {
		messages := make([]kafka.Message, min(left, perWrite))
		for i := range messages {
			messages[i] = l.message(now.Add(-time.Duration(left) * l.gap))
			left--
		}
		if err := l.send(ctx, messages); err != nil {
			return err
		}
	}
	return nil
}

// predictions returns the number of records in the output topic.
func (l *load) predictions(ctx context.Context) (count int, err error) {
	err = persist(ctx, func() error {
		logs, err := l.client.Logs(ctx, l.config.Kafka.Layout.Predictions)
		if err != nil {
			return err
		}
		spans, err := l.client.Spans(ctx, logs...)
		for _, span := range spans {
			count += int(span.End)
		}
		if err != nil {
			count = 0
		}
		return err
	})
	return count, err
}

// await reports the predictions that Kafka holds at the end, and the seconds until the first and the last.
func (l *load) await(ctx context.Context) error {
	began := time.Now()
	first, moved := time.Duration(0), began
	for seen := 0; time.Since(moved) < 2*time.Minute; time.Sleep(20 * time.Millisecond) {
		count, err := l.predictions(ctx)
		if err != nil {
			return err
		}
		if seen == 0 {
			first = time.Since(began)
		}
		if count >= l.events || time.Since(began) >= l.duration {
			return report(map[string]float64{"predictions": float64(count), "first": first.Seconds(), "last": time.Since(began).Seconds()})
		}
		if count > seen {
			seen, moved = count, time.Now()
		}
	}
	return fmt.Errorf("predictions stopped short of %d", l.events)
}
