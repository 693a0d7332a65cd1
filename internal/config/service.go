package config

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

// The roles of a serve process.
const (
	RoleAll     = "all"
	RolePredict = "predict"
	RoleLearn   = "learn"
)

// Service says where the processor reads, stores and writes.
type Service struct {
	Role      string
	Namespace string
	DataDir   string
	Listen    string
	Token     string
	TokenFile string
	Kafka     Kafka
	Redis     Redis
	Embedded  Embedded
	// History bounds each user's history, and Query says what a prediction holds.
	History   event.Limits
	Retention store.Retention
	Query     model.Query
	Alerts    alert.Options
	Receivers Receivers
	CacheMB   int
	PostRate  int

	within             []time.Duration
	watches, deadlines []watch
}

// Kafka says how to reach the cluster, and what nextwhen's topics are called.
type Kafka struct {
	Brokers        []string
	Layout         stream.Layout
	Alerts         string
	Partitions     int
	Start          string
	SessionTimeout time.Duration
	Compression    string
	TLS            TLS
	SASL           kafka.SASL
	PasswordFile   string
}

// Redis says how to reach the servers that hold the state.
type Redis struct {
	URL, Username, Password, PasswordFile string
	TLS                                   TLS
}

// Embedded shapes the servers that serve runs in place of those that are not set.
type Embedded struct{ KafkaPort, RedisPort, MaxDiskMB int }

func (s *Service) declare() []Setting {
	k, r, limits := &s.Kafka, &s.Redis, event.DefaultLimits()
	return slices.Concat([]Setting{
		key("role", &s.Role, RoleAll, "What serve does: predict, learn or all.").flag("role"),
		key("namespace", &s.Namespace, "nextwhen", "The start of every Redis key.").flag("namespace"),
		key("data_dir", &s.DataDir, "./nextwhen-data", "Where the embedded servers keep their data.").flag("data-dir"),
		key("http.listen", &s.Listen, "127.0.0.1:8642", "The address for HTTP and the dashboard; or off. Any but a loopback one needs http.token for more than health and metrics.").flag("listen"),
		key("http.token", &s.Token, "", "The secret that HTTP asks for, except for health and metrics: a bearer token, or a browser's password."),
		key("http.token_file", &s.TokenFile, "", "A file that holds the token."),
		key("http.post_rate", &s.PostRate, 5000, "The most requests a second that each process takes at POST /v1/events, and again at POST /v1/predict."),
		key("history.events", &s.History.Events, limits.Events, "The number of newest events kept for each user."),
		key("history.idle", &s.History.Idle, limits.Idle, "A silence after which a user starts afresh, on files too, and is deleted from Redis. 0 is none."),
		key("history.keep", &s.Retention.Users, 3*365*day, "How long Redis keeps a user after their last event. 0 is for ever."),
		key("history.keep_visitors", &s.Retention.Visitors, 400*day, "The same for a user who came on one day only, and neither spent nor logged in."),
		key("history.cache_mb", &s.CacheMB, 64, "The memory, in MiB, for histories that a processor need not read from Redis again."),
		key("output.top", &s.Query.Top, model.DefaultQuery().Top, "The number of likeliest next types in a prediction.").flag("top"),
		key("output.within", &s.within, nil, "The horizons to give the chance of any event by. If unset: 5m, 1h and 1d, and for a model of slow events also 7d, 30d or 90d.").flag("within"),
		key("output.watch", &s.watches, nil, "Types to give the chance, count and amount of within a time, as type:time. In a type, * stands for any text. With type:time:threshold, a rise to that chance also alerts.").flag("watch"),
		key("output.deadline", &s.deadlines, nil, "Types that are due within a time of a user's first event, as type:time, to give the chance of a miss. With type:time:threshold, that chance also alerts.").flag("deadline"),
		key("output.end", &s.Query.End, nil, "Types that end a case. Worklists, scores and overdue alerts leave out the cases that have had one.").flag("end"),
		key("output.surprise", &s.Query.Surprise, false, "Say in each prediction how unlikely its own event was.").flag("surprise"),
		key("output.causes", &s.Query.Causes, false, "Say in each prediction which earlier event most likely set off its own.").flag("causes"),
	}, s.declareAlerts(), []Setting{
		key("kafka.brokers", &k.Brokers, nil, "Some of the cluster's brokers, as host:port. If unset, serve runs an embedded one.").flag("brokers"),
		key("kafka.group", &k.Layout.Group, "nextwhen", "The consumer group of the processors."),
		key("kafka.topics.events", &k.Layout.Events, []string{"events"}, "The topics to read events from."),
		key("kafka.topics.predictions", &k.Layout.Predictions, "predictions", "The topic for predictions."),
		key("kafka.topics.rejects", &k.Layout.Rejects, "events.rejected", "The topic for records that cannot be used."),
		key("kafka.topics.internal", &k.Layout.Internal, "nextwhen.internal", "The topic that takes events and operations to each user's home. Its partitions must never change."),
		key("kafka.topics.alerts", &k.Alerts, "nextwhen.alerts", "The topic for alerts. It need not exist while there are none to raise."),
		key("kafka.partitions", &k.Partitions, 4, "The partitions of an input topic that nextwhen has to create. Other topics match the input."),
		key("kafka.start", &k.Start, "oldest", "Where the very first start reads from: oldest or newest."),
		key("kafka.session_timeout", &k.SessionTimeout, 10*time.Second, "The silence after which a processor's partitions go to the others."),
		key("kafka.compression", &k.Compression, "none", "The codec of what nextwhen writes: none, lz4, snappy, zstd or gzip."),
		key("kafka.sasl.mechanism", &k.SASL.Mechanism, "", "How to sign in: plain, scram-sha-256, scram-sha-512 or oauthbearer."),
		key("kafka.sasl.username", &k.SASL.Username, "", "The user name, API key or OAuth client id."),
		key("kafka.sasl.password", &k.SASL.Password, "", "The password, API secret or OAuth client secret."),
		key("kafka.sasl.password_file", &k.PasswordFile, "", "A file that holds the password."),
		key("kafka.sasl.token_file", &k.SASL.TokenFile, "", "For oauthbearer, a file that holds the token. It is read for each connection."),
		key("kafka.sasl.token_url", &k.SASL.TokenURL, "", "For oauthbearer, where to get tokens with the client's id and secret."),
		key("kafka.sasl.scopes", &k.SASL.Scopes, nil, "The scopes to ask token_url for."),
		key("kafka.sasl.extensions", &k.SASL.Extensions, nil, "For oauthbearer, key=value pairs to send with the token."),
	}, k.TLS.declare("kafka"), []Setting{
		key("redis.url", &r.URL, "", "redis://host:port/db, redis+sentinel://host:port?master_name=name or redis+cluster://host:port; rediss for TLS. If unset, serve runs an embedded server.").flag("redis-url"),
		key("redis.username", &r.Username, "", "The ACL user."),
		key("redis.password", &r.Password, "", "The password."),
		key("redis.password_file", &r.PasswordFile, "", "A file that holds the password."),
	}, r.TLS.declare("redis"), []Setting{
		key("embedded.kafka_port", &s.Embedded.KafkaPort, 19092, "The embedded broker's port, on 127.0.0.1."),
		key("embedded.redis_port", &s.Embedded.RedisPort, 16379, "The embedded Redis's port, on 127.0.0.1."),
		key("embedded.max_disk_mb", &s.Embedded.MaxDiskMB, 2048, "The size, in MiB, past which the embedded broker deletes its oldest records."),
	})
}

// check also completes Query with the horizons and watches.
func (s *Service) check() error {
	s.Query.Within, s.Query.Watch, s.Query.Deadlines = nil, nil, nil
	if s.Query.Longer = s.within == nil; s.Query.Longer {
		s.Query.Within = model.DefaultQuery().Within
	}
	for _, d := range s.deadlines {
		s.Query.Deadlines = append(s.Query.Deadlines, model.Deadline(d))
	}
	for _, w := range s.watches {
		s.Query.Watch = append(s.Query.Watch, model.Watch(w))
	}
	for _, horizon := range s.within {
		s.Query.Within = append(s.Query.Within, horizon.Seconds())
	}
	errs := []error{s.checkAlerts(), CheckQuery(s.Query)}
	k, topics := &s.Kafka, s.Kafka.Layout.Topics()
	slices.Sort(topics)
	demand := func(met bool, format string, args ...any) {
		if !met {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	demand(slices.Contains([]string{RoleAll, RolePredict, RoleLearn}, s.Role), "role is %q: choose from all, predict and learn", s.Role)
	demand(s.History.Events >= 1 && s.History.Events <= stream.MaxHistory, "history.events must be from 1 to %d", stream.MaxHistory)
	demand(!slices.ContainsFunc([]time.Duration{s.History.Idle, s.Retention.Users, s.Retention.Visitors}, func(d time.Duration) bool { return d != 0 && d < time.Second }),
		"history.idle, history.keep and history.keep_visitors must each be 0, or a second or more")
	demand(s.CacheMB >= 0 && s.CacheMB < 1<<20, "history.cache_mb must be from 0 to a million")
	demand(s.PostRate >= 1, "http.post_rate must be 1 or more")
	demand(len(k.Layout.Events) > 0 && topics[0] != "" && k.Layout.Group != "", "kafka.group and each of kafka.topics must have a name")
	demand(len(slices.Compact(slices.Clone(topics))) == len(topics), "kafka.topics must all differ: nextwhen would read its own output")
	demand(k.Partitions >= 1, "kafka.partitions must be 1 or more")
	demand(k.Start == "oldest" || k.Start == "newest", "kafka.start is %q: choose from oldest and newest", k.Start)
	demand(k.SessionTimeout >= time.Second && k.SessionTimeout <= time.Hour, "kafka.session_timeout must be from a second to an hour")
	demand(k.SASL.Mechanism != "" || k.SASL.Username+k.SASL.Password+k.PasswordFile+k.SASL.TokenFile+k.SASL.TokenURL == "", "kafka.sasl needs its mechanism")
	demand(s.Embedded.MaxDiskMB >= 16, "embedded.max_disk_mb must be 16 or more")
	for _, broker := range k.Brokers {
		_, _, err := net.SplitHostPort(broker)
		demand(err == nil && !strings.ContainsAny(broker, "/@"), "each of kafka.brokers must be host:port, with no scheme or user")
	}
	return errors.Join(append(errs, k.TLS.check("kafka"), s.Redis.TLS.check("redis"))...)
}
