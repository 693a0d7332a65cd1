//go:build unix

package service_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

func tempFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// selfSigned returns the two ends of mutual TLS, with one certificate for both.
func selfSigned(t *testing.T) (*tls.Config, config.TLS) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "test"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	file := tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	client := config.TLS{CAFile: file, CertFile: file, KeyFile: tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))}
	trust, err := client.Config()
	check(t, err)
	pair := tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key}
	return &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: trust.RootCAs, ClientAuth: tls.RequireAndVerifyClientCert}, client
}

func fakeBroker(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	broker, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	check(t, err)
	t.Cleanup(broker.Close)
	return broker
}

// wantRefusal checks that a service does not start, says some things, and shows no secret.
func wantRefusal(t *testing.T, c config.Config, says ...string) {
	t.Helper()
	_, _, err := start(t, &c)
	if err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Fatalf("starting gave %v", err)
	}
	for _, text := range says {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error lacks %q: %v", text, err)
		}
	}
}

func TestMutualTLSAndPasswords(t *testing.T) {
	server, client := selfSigned(t)
	redis := miniredis.NewMiniRedis()
	redis.RequireUserAuth("app", "s3cret")
	check(t, redis.StartTLS(server))
	defer redis.Close()
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		c := settings(t)
		c.Kafka.Brokers = fakeBroker(t, kfake.TLS(server), kfake.EnableSASL(), kfake.Superuser(mechanism, "app", "s3cret")).ListenAddrs()
		c.Kafka.TLS, c.Kafka.SASL, c.Kafka.PasswordFile = client, kafka.SASL{Mechanism: mechanism, Username: "app"}, tempFile(t, "s3cret\r\n")
		c.Namespace, c.Redis = mechanism, config.Redis{URL: "rediss://app:s3cret@" + redis.Addr(), TLS: client}
		wantWorking(t, c)

		wrong := *c
		wrong.Kafka.PasswordFile = tempFile(t, "not s3cret\a")
		wantRefusal(t, wrong)
		wrong = *c
		wrong.Kafka.TLS.CAFile = ""
		wantRefusal(t, wrong, "certificate")
		wrong = *c
		wrong.Redis.Password = "not s3cret"
		wantRefusal(t, wrong, "WRONGPASS")
	}
}

func TestAManagedClusterListsWhatToAskFor(t *testing.T) {
	allow := func(kind kmsg.ACLResourceType, name string, operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: kind, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	const topic, read, write = kmsg.ACLResourceTypeTopic, kmsg.ACLOperationRead, kmsg.ACLOperationWrite
	c := settings(t)
	c.Kafka.Brokers = fakeBroker(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.SeedTopics(6, "events", "predictions", "events.rejected", "nextwhen.internal"),
		kfake.User("PLAIN", "poor", "s3cret", allow(topic, "events", read), allow(topic, "predictions", read), allow(topic, "missing", write)),
		kfake.User("PLAIN", "enough", "s3cret", allow(topic, "events", read), allow(topic, "events", write), allow(topic, "predictions", write), allow(topic, "events.rejected", write),
			allow(topic, "nextwhen.internal", read), allow(topic, "nextwhen.internal", write), allow(kmsg.ACLResourceTypeGroup, "nextwhen", read)),
	).ListenAddrs()
	c.Kafka.SASL = kafka.SASL{Mechanism: "plain", Username: "enough", Password: "s3cret"}
	wantWorking(t, c)
	c.Kafka.SASL.Username, c.Kafka.Layout.Rejects = "poor", "missing"
	wantRefusal(t, *c, "Read and Write on the topic nextwhen.internal, and if it does not exist the topic itself (partitions: 6)",
		"\tWrite on the topic predictions", "the topic missing (partitions: 1)", "Read on the consumer group nextwhen")
}

func TestServersThatAreSetNeverFallBack(t *testing.T) {
	c := *settings(t)
	c.Kafka.Brokers = []string{testbed.FreeAddress(t)}
	wantRefusal(t, c, "reach Kafka at "+c.Kafka.Brokers[0])
	c.Kafka.Brokers, c.Redis.URL = nil, "redis://:s3cret@"+testbed.FreeAddress(t)+"?max_retries=-1&dialer_retries=1"
	wantRefusal(t, c, "reach Redis")
}

func testOAuthBearer(t *testing.T, cluster *managedKafka) {
	// The broker's default validator takes unsigned tokens that have not expired.
	token := func(expiry time.Time) string {
		encode := base64.RawURLEncoding.EncodeToString
		return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"app","exp":%d}`, expiry.Unix())) + "."
	}
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := r.BasicAuth(); secret != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, r.FormValue("client_secret"))
			return
		}
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, token(time.Now().Add(time.Hour)))
	}))
	defer issuer.Close()
	c := cluster.settings(t, "oauth")
	c.Kafka.SASL = kafka.SASL{Mechanism: "oauthbearer", TokenURL: issuer.URL, Username: "app", Password: "s3cret"}
	wantWorking(t, c)
	c.Kafka.SASL.Password = "not s3cret"
	wantRefusal(t, *c, "401", "invalid_client")
	c.Kafka.SASL = kafka.SASL{Mechanism: "oauthbearer", TokenFile: tempFile(t, token(time.Now().Add(time.Hour))+"\n"), Extensions: []string{"cluster=one"}}
	wantWorking(t, c)
	c.Kafka.SASL.TokenFile = tempFile(t, token(time.Now().Add(-time.Hour)))
	wantRefusal(t, *c, "refused the OAuth token")
}
