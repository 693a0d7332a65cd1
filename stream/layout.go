package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/kafka"
)

// Layout names a deployment's topics and consumer group.
//
// Each partition of the internal topic is a home. A user belongs to the home
// murmur2(user) modulo their number, and home h also reads every input partition
// whose number is h modulo that. An event that is read elsewhere is forwarded.
type Layout struct {
	Events                         []string
	Predictions, Rejects, Internal string
	// Alerts is empty if there are none.
	Alerts string
	Group  string
}

// Topics returns every topic's name.
func (l *Layout) Topics() []string {
	topics := slices.Concat(l.Events, []string{l.Internal, l.Predictions, l.Rejects})
	if l.Alerts != "" {
		topics = append(topics, l.Alerts)
	}
	return topics
}

func (l *Layout) internalLog(home int) kafka.Log {
	return kafka.Log{Topic: l.Internal, Partition: home}
}

// checkHomes refuses a number of homes other than the one that state was stored under. 0 is none.
func (l *Layout) checkHomes(homes int, stored ...int) error {
	for _, before := range stored {
		if before != 0 && before != homes {
			return fmt.Errorf("the topic %s has %s, but histories are spread over %d: its partitions must never change. "+
				"Make it again with %[3]d, or start afresh with a new namespace, kafka.group and kafka.topics.internal", l.Internal, display.Counted(homes, "partition"), before)
		}
	}
	return nil
}

// Prepare creates the topics that are missing, if it may, and then checks as Check does.
// With no topic to match, one gets the given partitions.
func (l *Layout) Prepare(ctx context.Context, client *kafka.Client, partitions int) error {
	topics, err := client.Describe(ctx, l.Topics()...)
	if err != nil {
		return err
	}
	var created []string
	var refusals []error
	for _, name := range l.Topics() {
		if topics[name].Partitions > 0 || topics[name].Hidden {
			continue
		}
		var settings map[string]string
		if name == l.Internal {
			settings = l.internalSettings(ctx, client)
		}
		if err := client.Create(ctx, name, l.partitionsFor(name, topics, partitions), settings); err == nil {
			created = append(created, name)
		} else if !errors.Is(err, kafka.ErrDenied) {
			refusals = append(refusals, err)
		}
	}
	// Brokers learn of a new topic a moment after it is made.
	for _, name := range created {
		if err := persist(ctx, func() error {
			_, err := client.Logs(ctx, name)
			return err
		}); err != nil {
			return err
		}
	}
	if err := l.Check(ctx, client, partitions); err != nil {
		return errors.Join(err, errors.Join(refusals...))
	}
	return nil
}

// partitionsFor matches a new topic to the input, so that a keyed event stays in its partition throughout.
func (l *Layout) partitionsFor(name string, topics map[string]kafka.Topic, byDefault int) int {
	if name == l.Rejects || name == l.Alerts {
		return 1
	}
	for _, model := range append([]string{l.Internal}, l.Events...) {
		if topics[model].Partitions > 0 {
			return topics[model].Partitions
		}
	}
	return byDefault
}

// Check returns an error that lists every topic and right that a processor lacks. It changes nothing.
func (l *Layout) Check(ctx context.Context, client *kafka.Client, partitions int) error {
	topics, err := client.Describe(ctx, l.Topics()...)
	if err != nil {
		return err
	}
	var wants []string
	for _, name := range l.Topics() {
		topic, input := topics[name], slices.Contains(l.Events, name)
		absent := topic.Partitions == 0
		var rights []string
		if (input || name == l.Internal) && (absent || topic.NoRead) {
			rights = append(rights, "Read")
		}
		if !input && (absent || topic.NoWrite) {
			rights = append(rights, "Write")
		}
		switch need, size := strings.Join(rights, " and "), l.partitionsFor(name, topics, partitions); {
		case topic.Hidden:
			wants = append(wants, fmt.Sprintf("%s on the topic %s, and if it does not exist the topic itself (partitions: %d)", need, name, size))
		case absent:
			wants = append(wants, fmt.Sprintf("the topic %s (partitions: %d), and %s on it", name, size, need))
		case need != "":
			wants = append(wants, need+" on the topic "+name)
		}
	}
	if _, err := l.checkpoint(ctx, client, 0); errors.Is(err, kafka.ErrDenied) || !client.MayJoin(ctx, l.Group) {
		wants = append(wants, "Read on the consumer group "+l.Group)
	}
	if strings.Contains(client.Settings(ctx, l.Internal)["cleanup.policy"], "compact") {
		wants = append(wants, "cleanup.policy=delete on the topic "+l.Internal)
	}
	if len(wants) == 0 {
		return nil
	}
	return fmt.Errorf("the Kafka cluster at %s lacks what nextwhen needs. Ask for:\n\t%s", client.Address(), strings.Join(wants, "\n\t"))
}
