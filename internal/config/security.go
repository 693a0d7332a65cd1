package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"
)

// TLS says how to secure the connections to one kind of server.
type TLS struct {
	Enabled                               bool
	CAFile, CertFile, KeyFile, ServerName string
}

func (t *TLS) declare(server string) []Setting {
	return []Setting{
		key(server+".tls.enabled", &t.Enabled, false, "Use TLS. Any other tls key implies it."),
		key(server+".tls.ca_file", &t.CAFile, "", "The PEM certificates to trust, in place of the system's."),
		key(server+".tls.cert_file", &t.CertFile, "", "For mutual TLS, the client's PEM certificate. It is read for each connection."),
		key(server+".tls.key_file", &t.KeyFile, "", "For mutual TLS, the client's PEM key."),
		key(server+".tls.server_name", &t.ServerName, "", "The name to expect in the server's certificate, if not its host."),
	}
}

func (t *TLS) check(server string) error {
	if (t.CertFile == "") != (t.KeyFile == "") {
		return fmt.Errorf("%s.tls.cert_file and %[1]s.tls.key_file go together", server)
	}
	return nil
}

// Config reads the files. It returns nil if TLS is off.
func (t *TLS) Config() (*tls.Config, error) {
	if *t == (TLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CAFile != "" {
		certificates, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("%s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile == "" {
		return config, nil
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		return &pair, err
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

// Secret returns the content of a file without its line ending, or value if no file is named.
func Secret(value, file string) (string, error) {
	if file == "" {
		return value, nil
	}
	content, err := os.ReadFile(file)
	return strings.TrimRight(string(content), "\r\n"), err
}
