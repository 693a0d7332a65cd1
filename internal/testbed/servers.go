//go:build unix

package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// NeedRealServers skips the test unless TEST_REAL_SERVERS is set. Once it is, a
// server that is missing fails the test.
func NeedRealServers(t testing.TB) {
	t.Helper()
	if os.Getenv("TEST_REAL_SERVERS") == "" {
		t.Skip("set TEST_REAL_SERVERS=1 to run this on redis-server and Apache Kafka")
	}
}

// Server is a process that keeps its address and its directory through restarts.
type Server struct {
	*Process
	// Address is 127.0.0.1:port.
	Address string
	Dir     string
}

// Redis starts redis-server, with more lines of redis.conf. It saves nothing unless they say so.
func Redis(t testing.TB, conf ...string) *Server {
	t.Helper()
	return redis(t, "Ready to accept connections", append([]string{`save ""`}, conf...))
}

// Sentinel starts a Redis Sentinel, with lines of sentinel.conf.
func Sentinel(t testing.TB, conf ...string) *Server {
	t.Helper()
	return redis(t, "Sentinel ID is", conf, "--sentinel")
}

func redis(t testing.TB, ready string, conf []string, args ...string) *Server {
	t.Helper()
	NeedRealServers(t)
	s := &Server{Address: FreeAddress(t), Dir: t.TempDir()}
	file := filepath.Join(s.Dir, "redis.conf")
	lines := append([]string{"bind 127.0.0.1", "port " + Port(s.Address), "dir " + s.Dir}, conf...)
	must(t, os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	s.Process = Start(t, ready, func() *exec.Cmd { return exec.Command("redis-server", append([]string{file}, args...)...) })
	return s
}

// Kafka starts one Apache Kafka broker, with more KEY=VALUE properties.
func Kafka(t testing.TB, properties ...string) *Server {
	t.Helper()
	NeedRealServers(t)
	return kafka(t, kafkaReady, FreeAddress(t), properties)
}

const kafkaReady = "Kafka Server started"

// KafkaCluster starts brokers that each hold a replica of every partition, with more KEY=VALUE properties.
func KafkaCluster(t testing.TB, size int, properties ...string) []*Server {
	t.Helper()
	NeedRealServers(t)
	brokers, controllers, voters := make([]*Server, size), make([]string, size), make([]string, size)
	for id := range brokers {
		controllers[id] = FreeAddress(t)
		voters[id] = fmt.Sprint(id, "@", controllers[id])
	}
	for id := range brokers {
		// None is ready until most have started.
		brokers[id] = kafka(t, "", controllers[id], append([]string{
			fmt.Sprint("node.id=", id), "controller.quorum.voters=" + strings.Join(voters, ","), fmt.Sprint("min.insync.replicas=", size/2+1),
			fmt.Sprint("default.replication.factor=", size), fmt.Sprint("offsets.topic.replication.factor=", size),
		}, properties...))
	}
	for _, broker := range brokers {
		broker.ready = kafkaReady
		broker.Await(kafkaReady)
	}
	return brokers
}

func kafka(t testing.TB, ready, controller string, properties []string) *Server {
	t.Helper()
	s := &Server{Address: FreeAddress(t), Dir: t.TempDir()}
	s.Process = Start(t, ready, func() *exec.Cmd {
		cmd := kafkaScript("run", properties)
		cmd.Env = append(os.Environ(), "KAFKA_DIR="+s.Dir, "KAFKA_PORT="+Port(s.Address), "KAFKA_CONTROLLER_PORT="+Port(controller),
			"KAFKA_CLUSTER_ID=nextwhen-testbed-kafkA")
		return cmd
	})
	return s
}

// Java returns a command that runs a class or a .java file with Kafka's jars.
func Java(args ...string) *exec.Cmd { return kafkaScript("java", args) }

func kafkaScript(verb string, args []string) *exec.Cmd {
	module, _ := exec.Command("go", "env", "GOMOD").Output() // without it, running the command names the path that is missing
	return exec.Command(filepath.Join(filepath.Dir(string(module)), "scripts/kafka"), append([]string{verb}, args...)...)
}
