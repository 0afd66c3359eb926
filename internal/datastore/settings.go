package datastore

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// SQLConnectionLifetime is how long the operator and kine use one connection to a SQL server. After a failover, the endpoint
// leads to another server, but a connection that is still open leads to the old one, which refuses writes.
const SQLConnectionLifetime = time.Minute

// Settings say how to connect to a datastore.
type Settings struct {
	Driver v1alpha1.Driver
	// Endpoints each have the form host:port.
	Endpoints []string
	// CA holds the PEM certificates that verify the server.
	CA    []byte
	Login Credential
}

// Credential authenticates a login. etcd takes the login's name from the certificate's common name.
// A SQL server uses the username and password, and the certificate is optional.
type Credential struct {
	Certificate, Key   []byte
	Username, Password string
}

// Dialer opens a network connection.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Checksum changes whenever the endpoints, the CA or the login change.
func (s Settings) Checksum() string {
	return utilities.Checksum(
		[]byte(utilities.Checksum(s.Endpoints...)),
		s.CA,
		s.Login.Certificate,
		s.Login.Key,
		[]byte(s.Login.Username),
		[]byte(s.Login.Password),
	)
}

// WithLogin returns settings for the same datastore with another login.
func (s Settings) WithLogin(login Credential) Settings {
	s.Login = login
	return s
}

// TLSConfig returns a configuration that verifies the server and presents the login's certificate, if it has one.
func (s Settings) TLSConfig() (*tls.Config, error) {
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if !config.RootCAs.AppendCertsFromPEM(s.CA) {
		return nil, errors.New("the datastore's CA contains no valid certificate in PEM format")
	}
	if s.Driver.SQL() && len(s.Login.Certificate) == 0 {
		return config, nil
	}
	certificate, err := tls.X509KeyPair(s.Login.Certificate, s.Login.Key)
	if err != nil {
		return nil, fmt.Errorf("reading the client certificate: %w", err)
	}
	config.Certificates = []tls.Certificate{certificate}
	return config, nil
}

// EtcdURLs returns the endpoints in the form that etcd's clients expect.
func (s Settings) EtcdURLs() []string {
	urls := make([]string, len(s.Endpoints))
	for i, endpoint := range s.Endpoints {
		urls[i] = "https://" + endpoint
	}
	return urls
}

// KinePoolFlags returns kine's flags for its pool of connections.
func KinePoolFlags() []string {
	return []string{
		// Without a limit, one starting API server opens about a hundred connections, which is all that PostgreSQL allows by default.
		fmt.Sprintf("--%s=%d", KineConnectionsFlag, KineConnections),
		// A busy pod reuses its connections, and a quiet one soon gives back those that it opened in a burst.
		"--datastore-max-idle-connections=8",
		"--datastore-connection-max-idle-time=10s",
		"--datastore-connection-max-lifetime=" + SQLConnectionLifetime.String(),
	}
}

// KineEndpoint returns the value of kine's --endpoint for a schema. The value contains the password.
func (s Settings) KineEndpoint(schema string) string {
	if s.Driver == v1alpha1.DriverMySQL {
		return fmt.Sprintf("mysql://%s:%s@tcp(%s)/%s", s.Login.Username, s.Login.Password, s.Endpoints[0], schema)
	}
	return fmt.Sprintf("postgres://%s:%s@%s/%s", s.Login.Username, s.Login.Password, s.Endpoints[0], schema)
}
