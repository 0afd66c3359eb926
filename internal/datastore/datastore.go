// Package datastore keeps tenants apart in a shared database: it records who owns each schema,
// and gives each tenant logins that the server confines to that schema.
package datastore

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// Store is a database, as its administrator sees it.
type Store interface {
	// Ping fails at once, with the cause, while the database can't be reached.
	Ping(ctx context.Context) error
	// CheckAdmin returns ErrDenied unless the connection's user can manage tenants.
	CheckAdmin(ctx context.Context) error
	// CheckConfinement returns ErrUnconfined unless the server enforces logins, and has a private place for the records.
	CheckConfinement(ctx context.Context) error
	// Confine sees to that.
	Confine(ctx context.Context) error
	// CheckSpace returns ErrFull while the server takes no writes.
	CheckSpace(ctx context.Context) error

	// Record returns the ownership record of a schema, or nil.
	Record(ctx context.Context, schema string) (*Record, error)
	// Records returns every ownership record that this operator can read, in the order of their schemas.
	Records(ctx context.Context) ([]*Record, error)
	// SaveRecord stores a record and reserves its username. It returns ErrRaced if the record has changed since it
	// was read, and ErrUsernameTaken if another schema has that username.
	SaveRecord(ctx context.Context, record *Record) error
	// HasData reports whether anything is stored in a schema.
	HasData(ctx context.Context, schema string) (bool, error)
	// HasUser reports whether the database has a user of that name, whoever made it.
	HasUser(ctx context.Context, name string) (bool, error)

	// Grant makes a login that can use the record's schema and nothing else.
	Grant(ctx context.Context, record *Record, login string, credential Credential) error
	// TryLogin connects as a tenant would. It returns ErrDenied if the schema is out of the login's reach,
	// and ErrUnconfined if more is within it.
	TryLogin(ctx context.Context, schema string, credential Credential) error
	// Revoke removes each of the record's logins but those to keep.
	Revoke(ctx context.Context, record *Record, keep ...string) error
	// Erase revokes every login, deletes the schema's data, verifies that, and last deletes the record.
	Erase(ctx context.Context, record *Record) error
	// Close ends the connection.
	Close()
}

// The errors that callers act on.
var (
	ErrRaced         = errors.New("the ownership record has just changed")
	ErrUsernameTaken = errors.New("the username belongs to another schema")
	ErrFull          = errors.New("it takes no writes")
	ErrDenied        = errors.New("the login is denied")
	ErrUnconfined    = errors.New("authentication is off, so every login can read everything")
)

// Settings say how to reach a database.
type Settings struct {
	Driver v1alpha1.Driver
	// Endpoints are each host:port.
	Endpoints []string
	// CA verifies the server, in PEM.
	CA    []byte
	Login Credential
}

// Credential is a login. On etcd that is the certificate's common name; on SQL the certificate is optional.
type Credential struct {
	Certificate, Key   []byte
	Username, Password string
}

// Checksum changes with any of the settings.
func (s Settings) Checksum() string {
	return utilities.Checksum([]byte(utilities.Checksum(s.Endpoints...)), s.CA, s.Login.Certificate, s.Login.Key, []byte(s.Login.Username), []byte(s.Login.Password))
}

// As is the same database, with another login.
func (s Settings) As(login Credential) Settings {
	s.Login = login
	return s
}

func (s Settings) tls() (*tls.Config, error) {
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if !config.RootCAs.AppendCertsFromPEM(s.CA) {
		return nil, errors.New("the CA holds no valid certificate")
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

// Open prepares an administrator's connection, and doesn't wait for the network.
func Open(settings Settings, dial Dialer) (Store, error) {
	if settings.Driver.SQL() {
		return openSQL(settings, dial)
	}
	return OpenEtcd(settings, dial)
}

// Dialer opens a network connection.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)
