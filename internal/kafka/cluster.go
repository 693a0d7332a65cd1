package kafka

import (
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

const (
	// refreshEvery is how long a moved leader or a new partition can go unnoticed.
	refreshEvery = 1500 * time.Millisecond
	// nextBrokerAfter is how long a listed broker has to answer, before the next is asked as well.
	nextBrokerAfter = 500 * time.Millisecond
)

// cluster sends each request to the right broker. It stands in for kafka-go's Transport, which
// ignores quotas and the end of a SASL session, and waits on a listed broker that hangs.
type cluster struct {
	dialer dialer
	listed []*broker
	// preferred is the index of the listed broker that answered last.
	preferred atomic.Int64
	topics    []string
	routes    atomic.Pointer[routes]
	// refreshing keeps an older answer from replacing a newer one.
	refreshing sync.Mutex
	stop       context.CancelFunc

	mu      sync.Mutex
	brokers map[string]*broker
	closed  bool
}

// routes is what the cluster last said of itself.
type routes struct {
	controller *broker
	topics     map[string]topicRoutes
}

type topicRoutes struct {
	err error
	// leaders is by partition, and nil where there is none.
	leaders []*broker
}

// openCluster follows the leaders of some topics, or with none of all, until close.
func openCluster(ctx context.Context, d dialer, addresses, topics []string) (*cluster, error) {
	following, stop := context.WithCancel(context.Background())
	c := &cluster{dialer: d, topics: topics, stop: stop, brokers: map[string]*broker{}}
	for _, address := range addresses {
		c.listed = append(c.listed, c.broker(kafkago.TCP(address).String())) // which adds the default port
	}
	if err := c.refresh(ctx); err != nil {
		c.close()
		return nil, err
	}
	go func() {
		for sleep(following, refreshEvery) == nil {
			_ = c.refresh(following) // the requests that take old routes report an outage
			now := time.Now()
			c.eachBroker(func(b *broker) { b.closeIdle(func(c *conn) bool { return c.stale(now) }) })
		}
	}()
	return c, nil
}

func (c *cluster) close() {
	c.stop()
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.eachBroker((*broker).close)
}

func (c *cluster) eachBroker(visit func(*broker)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.brokers {
		visit(b)
	}
}

func (c *cluster) broker(address string) *broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.brokers[address] == nil {
		c.brokers[address] = &broker{address: address, dialer: c.dialer, closed: c.closed, throttledUntil: map[protocol.ApiKey]time.Time{}}
	}
	return c.brokers[address]
}

func (c *cluster) brokerAt(host string, port int32) *broker {
	return c.broker(net.JoinHostPort(host, strconv.Itoa(int(port))))
}

func (c *cluster) refresh(ctx context.Context) error {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	response, err := as[*metadata.Response](c.requestAny(ctx, &metadata.Request{TopicNames: c.topics}))
	if err != nil {
		return err
	}
	byID := map[int32]*broker{}
	for _, b := range response.Brokers {
		byID[b.NodeID] = c.brokerAt(b.Host, b.Port)
	}
	fresh := &routes{controller: byID[response.ControllerID], topics: map[string]topicRoutes{}}
	for _, t := range response.Topics {
		leaders := make([]*broker, len(t.Partitions))
		for _, p := range t.Partitions {
			if uint(p.PartitionIndex) < uint(len(leaders)) {
				leaders[p.PartitionIndex] = byID[p.LeaderID]
			}
		}
		fresh.topics[t.Name] = topicRoutes{err: codeError(t.ErrorCode), leaders: leaders}
	}
	c.routes.Store(fresh)
	return nil
}

// leaders returns those of a topic's partitions, as known a moment ago.
func (c *cluster) leaders(topic string) ([]*broker, error) {
	known := c.routes.Load().topics[topic]
	if known.err == nil && len(known.leaders) == 0 {
		return nil, kafkago.UnknownTopicOrPartition
	}
	return known.leaders, known.err
}

func (c *cluster) leader(log Log) (*broker, error) {
	switch leaders, err := c.leaders(log.Topic); {
	case err != nil:
		return nil, err
	case uint(log.Partition) >= uint(len(leaders)):
		return nil, kafkago.UnknownTopicOrPartition
	case leaders[log.Partition] == nil:
		return nil, kafkago.LeaderNotAvailable
	default:
		return leaders[log.Partition], nil
	}
}

// requestAny returns the first answer from the listed brokers. More than one may get the request.
func (c *cluster) requestAny(ctx context.Context, request protocol.Message) (protocol.Message, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type result struct {
		from  int
		reply protocol.Message
		err   error
	}
	results, first := make(chan result, len(c.listed)), int(c.preferred.Load())
	var failures []error
	for asked := 0; len(failures) < len(c.listed); {
		var next <-chan time.Time
		if asked < len(c.listed) {
			from := (first + asked) % len(c.listed)
			asked, next = asked+1, time.After(nextBrokerAfter)
			go func() {
				reply, err := c.listed[from].request(ctx, request)
				results <- result{from, reply, err}
			}()
		}
		select {
		case <-next:
		case r := <-results:
			if r.err == nil {
				c.preferred.Store(int64(r.from))
				return r.reply, nil
			}
			failures = append(failures, r.err)
		}
	}
	if len(failures) == 0 {
		return nil, errors.New("no broker is listed")
	}
	return nil, mostTelling(failures)
}

// mostTelling prefers a broker's refusal, as of a password, to the silence of another.
func mostTelling(failures []error) error {
	for _, err := range failures {
		if _, unreachable := errors.AsType[*net.OpError](err); !unreachable && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return failures[0]
}

func (c *cluster) requestCoordinator(ctx context.Context, group string, request protocol.Message) (protocol.Message, error) {
	found, err := as[*findcoordinator.Response](c.requestAny(ctx, &findcoordinator.Request{Key: group}))
	if err != nil {
		return nil, err
	} else if found.ErrorCode != 0 {
		return nil, codeError(found.ErrorCode)
	}
	return c.brokerAt(found.Host, found.Port).request(ctx, request)
}

// RoundTrip carries the calls of kafka-go's Client, and other requests that need no partition's leader.
func (c *cluster) RoundTrip(ctx context.Context, _ net.Addr, request protocol.Message) (protocol.Message, error) {
	if r, ok := request.(protocol.GroupMessage); ok {
		return c.requestCoordinator(ctx, r.Group(), request)
	}
	reply, err := c.requestAny(ctx, request)
	// With ZooKeeper, brokers do not pass such a request on.
	if created, ok := reply.(*createtopics.Response); ok && len(created.Topics) > 0 && kafkago.Error(created.Topics[0].ErrorCode) == kafkago.NotController {
		if controller := c.routes.Load().controller; controller != nil {
			return controller.request(ctx, request)
		}
	}
	return reply, err
}
