package kafka_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nextwhen/nextwhen/internal/kafka"
)

// Writes share a request only if they come close together, so a test gets many tries to see that happen.
// Only a failing test uses them all, or runs out of patience.
const tries, patience = 1000, time.Minute

// openWatched returns a broker whose topic t has four partitions, and a client. watch sees the partitions of each write, and may answer it.
func openWatched(t *testing.T, watch func(partitions []int32, request *kmsg.ProduceRequest) kmsg.Response) (*kfake.Cluster, *kafka.Client) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "t"))
	check(t, err)
	t.Cleanup(broker.Close)
	broker.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		request, _ := r.(*kmsg.ProduceRequest)
		var partitions []int32
		for _, p := range request.Topics[0].Partitions {
			partitions = append(partitions, p.Partition)
		}
		response := watch(partitions, request)
		return response, nil, response != nil
	})
	client, err := kafka.Open(t.Context(), kafka.Options{Brokers: broker.ListenAddrs(), Topics: []string{"t"}})
	check(t, err)
	t.Cleanup(client.Close)
	return broker, client
}

func writeTo(ctx context.Context, client *kafka.Client, partitions ...int) (unsent []int, err error) {
	var messages []kafka.Message
	for _, p := range partitions {
		messages = append(messages, kafka.Message{Partition: p, Value: []byte("v")})
	}
	messages, err = client.Produce(ctx, "t", messages)
	for _, m := range messages {
		unsent = append(unsent, m.Partition)
	}
	return unsent, err
}

// firstTimesOut is Kafka's answer when the replicas of partition 0 are too slow, and the others' are not.
func firstTimesOut(partitions []int32, request *kmsg.ProduceRequest) kmsg.Response {
	answers := make([]kmsg.ProduceResponseTopicPartition, len(partitions))
	for i, p := range partitions {
		if answers[i].Partition = p; p == 0 {
			answers[i].ErrorCode = kerr.RequestTimedOut.Code
		}
	}
	return &kmsg.ProduceResponse{Version: request.Version, Topics: []kmsg.ProduceResponseTopic{{Topic: "t", Partitions: answers}}}
}

func carriesFirstAndMore(partitions []int32) bool {
	return len(partitions) > 1 && slices.Contains(partitions, 0)
}

func TestOnlyTheSlowPartitionOfARequestIsUnsent(t *testing.T) {
	t.Parallel()
	_, client := openWatched(t, func(partitions []int32, request *kmsg.ProduceRequest) kmsg.Response {
		if !carriesFirstAndMore(partitions) {
			return nil
		}
		time.Sleep(time.Duration(request.TimeoutMillis) * time.Millisecond) // as a broker waits for its replicas
		return firstTimesOut(partitions, request)
	})
	for range tries {
		if unsent, err := writeTo(t.Context(), client, 0, 1, 2, 3); err != nil {
			if !slices.Equal(unsent, []int{0}) {
				t.Errorf("%v are unsent, with %v", unsent, err)
			}
			return
		}
	}
	t.Error("no writes shared a request")
}

func TestAFailingPartitionSharesNoRequestUntilItIsWritten(t *testing.T) {
	var healed, shared atomic.Bool
	_, client := openWatched(t, func(partitions []int32, request *kmsg.ProduceRequest) kmsg.Response {
		if carriesFirstAndMore(partitions) {
			shared.Store(true)
		}
		if healed.Load() {
			return nil
		}
		return firstTimesOut(partitions, request)
	})
	for _, partitions := range append([][]int{{0}}, slices.Repeat([][]int{{0, 1, 2, 3}}, 50)...) {
		if unsent, _ := writeTo(t.Context(), client, partitions...); !slices.Equal(unsent, []int{0}) || shared.Load() {
			t.Fatalf("%v are unsent; the failing partition shared a request: %v", unsent, shared.Load())
		}
	}
	healed.Store(true)
	for try := 0; !shared.Load(); try++ {
		if _, err := writeTo(t.Context(), client, 0, 1, 2, 3); err != nil || try == tries {
			t.Fatalf("it shared no request in %d writes, and then gave %v", try, err)
		}
	}
}

func TestAWriterThatLeavesASharedRequestFailsAlone(t *testing.T) {
	held, release := make(chan int32), make(chan struct{})
	_, client := openWatched(t, func(partitions []int32, _ *kmsg.ProduceRequest) kmsg.Response {
		if len(partitions) == 2 {
			held <- partitions[0] // it came first, and so started the request
			<-release
		}
		return nil
	})
	for range tries {
		var leave [2]context.CancelFunc
		ended := make(chan error, len(leave))
		for p := range leave {
			var ctx context.Context
			ctx, leave[p] = context.WithCancel(t.Context())
			go func() {
				_, err := writeTo(ctx, client, p)
				ended <- err
			}()
		}
		select {
		case err := <-ended:
			check(t, errors.Join(err, <-ended))
		case starter := <-held:
			leave[starter]()
			left := <-ended
			close(release)
			if stayed := <-ended; !errors.Is(left, context.Canceled) || stayed != nil {
				t.Errorf("the writer that left got %v, and the one that stayed %v", left, stayed)
			}
			return
		}
	}
	t.Error("no writes shared a request")
}

func TestAWriteThatIsGivenUpBeforeItsRequestIsLeftOut(t *testing.T) {
	givenUp, cancel := context.WithCancel(t.Context())
	cancel()
	for range 20 { // the library may notice first, at random
		broker, client := openWatched(t, func([]int32, *kmsg.ProduceRequest) kmsg.Response { return nil })
		if _, err := writeTo(givenUp, client, 0); !errors.Is(err, context.Canceled) {
			t.Fatalf("the write gave %v", err)
		}
		_, err := writeTo(t.Context(), client, 1)
		if check(t, err); broker.PartitionInfo("t", 0).HighWatermark != 0 {
			t.Fatal("it went out with the next write")
		}
	}
}

// turnstile is a listener whose one connection waits to be let through.
type turnstile struct {
	net.Listener
	arrived, open, closed chan struct{}
}

func (l *turnstile) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	close(l.arrived)
	<-l.open
	return watchedConn{conn, sync.OnceFunc(func() { close(l.closed) })}, nil
}

type watchedConn struct {
	net.Conn
	onEnd func()
}

func (c watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.onEnd()
	}
	return n, err
}

func TestAWriteThatIsGivenUpDoesNotGoOutOnceALeaderConnects(t *testing.T) {
	leader, brokers := &turnstile{arrived: make(chan struct{}), open: make(chan struct{}), closed: make(chan struct{})}, 0
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(2, "t"), kfake.ListenFn(func(network, address string) (listener net.Listener, err error) {
		if listener, err = net.Listen(network, address); brokers == 1 {
			leader.Listener, listener = listener, leader
		}
		brokers++
		return listener, err
	}))
	check(t, err)
	t.Cleanup(cluster.Close)
	check(t, errors.Join(cluster.MoveTopicPartition("t", 0, 1), cluster.MoveTopicPartition("t", 1, 0)))
	client, err := kafka.Open(t.Context(), kafka.Options{Brokers: cluster.ListenAddrs()[:1], Topics: []string{"t"}})
	check(t, err)

	ctx, giveUp := context.WithCancel(t.Context())
	go func() {
		<-leader.arrived
		giveUp()
	}()
	_, givenUp := writeTo(ctx, client, 0)
	_, err = writeTo(t.Context(), client, 1)
	client.Close()
	close(leader.open)
	<-leader.closed
	if written := cluster.PartitionInfo("t", 0).HighWatermark; !errors.Is(givenUp, context.Canceled) || err != nil || written != 0 {
		t.Errorf("the writes gave %v and %v, and %d records came late", givenUp, err, written)
	}
}
