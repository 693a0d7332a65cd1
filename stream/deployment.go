package stream

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// A deployment is a Redis namespace, a consumer group and an internal topic that belong together. Two that share
// one of them would double or drop each other's events, so each part names another: the namespace its Kafka cluster,
// group and topic; the group's commit its namespace; and each record of the internal topic its group.

// ErrStranger is a part that belongs to another deployment.
var ErrStranger = errors.New("it belongs to another deployment")

func stranger(part, evidence, setting string) error {
	return fmt.Errorf("cannot use %s, as %w: %s. Give this one its own %s. If it replaces the other, stop that, and start this once with --adopt", part, ErrStranger, evidence, setting)
}

// nameSum stands for a group or a namespace in a record. It is never 0.
func nameSum(name string) uint32 { return max(1, crc32.ChecksumIEEE([]byte(name))) }

// groupSums returns those of a deployment's group, and of its former ones.
func groupSums(d *store.Deployment) []uint32 {
	sums := []uint32{nameSum(d.Group)}
	for _, group := range d.FormerGroups {
		sums = append(sums, nameSum(group))
	}
	return sums
}

// checkNamespace refuses one that is held, unless by the same deployment.
func checkNamespace(st *store.Store, own, held *store.Deployment) error {
	if held == nil || held.Cluster == own.Cluster && held.Group == own.Group && held.Internal == own.Internal {
		return nil
	}
	return stranger("the Redis namespace "+st.Namespace(), fmt.Sprintf("that has the Kafka cluster %q, the group %s and the topic %s, and this has %q, %s and %s",
		held.Cluster, held.Group, held.Internal, own.Cluster, own.Group, own.Internal), "namespace")
}

func (l *Layout) describe(ctx context.Context, client *kafka.Client, st *store.Store) (own, held *store.Deployment, err error) {
	own = &store.Deployment{Group: l.Group, Internal: l.Internal}
	if own.Cluster, err = client.ClusterID(ctx); err != nil {
		return nil, nil, err
	}
	held, err = st.Deployment(ctx)
	return own, held, err
}

// CheckDeployment returns an error that wraps ErrStranger if the namespace, the group or the internal topic belongs
// to another deployment. A new Redis waits up to patience for members of the group that may be dead. It changes nothing.
func (l *Layout) CheckDeployment(ctx context.Context, client *kafka.Client, st *store.Store, patience time.Duration) error {
	own, held, err := l.describe(ctx, client, st)
	if err != nil {
		return err
	}
	if err := checkNamespace(st, own, held); err != nil {
		return err
	}
	state, err := st.Partition(ctx, 0)
	if err != nil {
		return err
	}
	if atWork(&state) && len(state.Inputs) > 0 && !slices.ContainsFunc(l.Events, func(topic string) bool { return slices.Contains(state.Inputs, topic) }) {
		return stranger("the group "+l.Group, fmt.Sprintf("%s reads %v in it, and this reads %v", state.Processor, state.Inputs, l.Events), "namespace, kafka.group and kafka.topics.internal")
	}
	committed, err := l.checkpoint(ctx, client, 0)
	switch {
	case err != nil: // a coordinator that is still starting must not stop a start
	case committed.namespace != 0 && committed.namespace != nameSum(st.Namespace()):
		return stranger("the group "+l.Group, "its commits were made for another Redis namespace", "kafka.group and kafka.topics.internal")
	case held == nil && state.Homes == 0 && committed.homes == 0:
		if err := l.checkInternal(ctx, client); err != nil {
			return err
		}
	}
	if held != nil {
		return nil
	}
	return l.checkMembers(ctx, client, st, patience)
}

func atWork(state *store.PartitionState) bool { return time.Since(state.Updated) < OwnerSilence }

// checkInternal refuses, for a new deployment, an internal topic that holds another's records.
func (l *Layout) checkInternal(ctx context.Context, client *kafka.Client) error {
	spans, _ := l.spans(ctx, client, l.Internal) // if it cannot be read now, its strangers' records are rejected later
	for log, span := range spans {
		var page kafka.Page
		if span.End == span.Start || client.Fetch(ctx, log, span.Start, 1, 0, &page) != nil || len(page.Records) == 0 {
			continue
		}
		if record, err := openInternal(page.Records[0].Value); err == nil && record.group != nameSum(l.Group) {
			return stranger("the topic "+l.Internal, "it holds records that the group "+l.Group+" did not write", "kafka.topics.internal")
		}
	}
	return nil
}

// checkMembers refuses a group whose members work on another Redis.
func (l *Layout) checkMembers(ctx context.Context, client *kafka.Client, st *store.Store, patience time.Duration) error {
	for began := time.Now(); time.Since(began) < patience; sleep(ctx, heartbeat/4) {
		if members, err := client.Members(ctx, l.Group); err != nil || members == 0 {
			return ctx.Err()
		}
		held, errHeld := st.Deployment(ctx)
		state, errState := st.Partition(ctx, 0)
		if err := errors.Join(errHeld, errState); err != nil || held != nil || atWork(&state) {
			return err
		}
	}
	return stranger("the group "+l.Group, "its members work on another Redis than "+st.Address(), "kafka.group and kafka.topics.internal")
}

// register checks the deployment, unless it is to adopt what it finds, and gives it the namespace.
func (l *Layout) register(ctx context.Context, client *kafka.Client, st *store.Store, options *Options) (*store.Deployment, error) {
	if !options.Adopt {
		if err := l.CheckDeployment(ctx, client, st, options.SessionTimeout+2*heartbeat); err != nil {
			return nil, err
		}
	}
	own, held, err := l.describe(ctx, client, st)
	if err != nil {
		return nil, err
	}
	if held != nil {
		if own.FormerGroups = held.FormerGroups; held.Group != own.Group {
			own.FormerGroups = append(own.FormerGroups, held.Group)
		}
	}
	// A Redis that is full or read-only must not stop a start: each claim registers again, and reports what fails.
	if held, err = st.Register(ctx, *own, options.Adopt); err != nil && options.Adopt {
		return nil, err
	}
	return own, checkNamespace(st, own, held)
}
