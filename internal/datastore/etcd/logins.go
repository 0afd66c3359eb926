package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/authpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"tenon.dev/tenon/internal/datastore"
)

// roleOf returns the name of the etcd role that gives access to a schema.
func roleOf(schema string) string { return "tenon:" + schema }

// CheckConfinement implements datastore.Store.
func (s *Store) CheckConfinement(ctx context.Context) error {
	auth, err := s.client.AuthStatus(ctx)
	if err != nil {
		return fmt.Errorf("checking whether etcd has authentication enabled: %w", err)
	}
	if !auth.Enabled {
		return datastore.ErrUnconfined
	}
	return nil
}

// CheckAdmin implements datastore.Store. It tries to read a role, which requires etcd's root role.
func (s *Store) CheckAdmin(ctx context.Context) error {
	_, err := s.client.RoleGet(ctx, roleOf(""))
	if isDenied(err) {
		return datastore.ErrDenied
	}
	return datastore.IgnoreErrors(err, rpctypes.ErrRoleNotFound)
}

// Confine implements datastore.Store. It enables authentication, with the root user as the administrator.
func (s *Store) Confine(ctx context.Context) error {
	if err := s.addUser(ctx, datastore.RootUser, datastore.RootUser); err != nil {
		return err
	}
	if _, err := s.client.AuthEnable(ctx); err != nil {
		return fmt.Errorf("enabling authentication in etcd: %w", err)
	}
	return nil
}

// HasUser implements datastore.Store.
func (s *Store) HasUser(ctx context.Context, name string) (bool, error) {
	_, err := s.client.UserGet(ctx, name)
	if datastore.IgnoreErrors(err, rpctypes.ErrUserNotFound) != nil {
		return false, fmt.Errorf("looking for user %s: %w", name, err)
	}
	return err == nil, nil
}

// Grant implements datastore.Store.
func (s *Store) Grant(ctx context.Context, record *datastore.Record, login string, _ datastore.Credential) error {
	if !slices.Contains(record.Logins, login) {
		record.Logins = append(record.Logins, login)
		if err := s.SaveRecord(ctx, record); err != nil {
			return err
		}
	}
	role := roleOf(record.Schema)
	_, err := s.client.RoleAdd(ctx, role)
	if datastore.IgnoreErrors(err, rpctypes.ErrRoleAlreadyExist) != nil {
		return fmt.Errorf("creating the role of schema %s: %w", record.Schema, err)
	}
	permissions, err := s.permissionsOf(ctx, record.Schema)
	if err != nil {
		return err
	}
	staysReadOnly := len(record.Logins) > 1 && slices.Contains(permissions, clientv3.PermRead)
	if err := s.permit(ctx, record.Schema, permissionFor(!staysReadOnly)); err != nil {
		return err
	}
	return s.addUser(ctx, login, role)
}

// SetWritable implements datastore.Store. etcd checks a write's permission when it applies the write,
// and it applies writes and changes of roles in one order.
func (s *Store) SetWritable(ctx context.Context, record *datastore.Record, writable bool) error {
	permissions, err := s.permissionsOf(ctx, record.Schema)
	if err != nil || len(permissions) == 0 {
		return err
	}
	// Each change of a role makes etcd refuse the requests that any tenant has in flight, so a needless one is left out.
	if wanted := permissionFor(writable); !slices.Equal(permissions, []authpb.Permission_Type{wanted}) {
		return s.permit(ctx, record.Schema, wanted)
	}
	return nil
}

func permissionFor(writable bool) authpb.Permission_Type {
	if writable {
		return clientv3.PermReadWrite
	}
	return clientv3.PermRead
}

// permissionsOf returns what a schema's role may do with the schema's keys. It returns nothing if there is no such role.
func (s *Store) permissionsOf(ctx context.Context, schema string) (permissions []authpb.Permission_Type, _ error) {
	role, err := s.client.RoleGet(ctx, roleOf(schema))
	if errors.Is(err, rpctypes.ErrRoleNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the role of schema %s: %w", schema, err)
	}
	for _, permission := range role.Perm {
		if string(permission.Key) == keyPrefix(schema) {
			permissions = append(permissions, permission.PermType)
		}
	}
	return permissions, nil
}

// permit replaces what a schema's role may do with the schema's keys.
func (s *Store) permit(ctx context.Context, schema string, permission authpb.Permission_Type) error {
	keys := keyPrefix(schema)
	_, err := s.client.RoleGrantPermission(ctx, roleOf(schema), keys, clientv3.GetPrefixRangeEnd(keys), clientv3.PermissionType(permission))
	if err != nil {
		return fmt.Errorf("setting the permissions of schema %s: %w", schema, err)
	}
	return nil
}

func (s *Store) addUser(ctx context.Context, user, role string) error {
	_, err := s.client.UserAddWithOptions(ctx, user, "", &clientv3.UserAddOptions{NoPassword: true})
	if err = datastore.IgnoreErrors(err, rpctypes.ErrUserAlreadyExist); err == nil {
		_, err = s.client.UserGrantRole(ctx, user, role)
	}
	if err != nil {
		return fmt.Errorf("creating user %s: %w", user, err)
	}
	return nil
}

// anyOneMember connects to a single member, which saves a short-lived client the TLS handshakes with the others.
var anyOneMember = []grpc.DialOption{
	grpc.WithDisableServiceConfig(),
	grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"pick_first": {"shuffleAddressList": true}}]}`),
}

// TryLogin implements datastore.Store.
func (s *Store) TryLogin(ctx context.Context, schema string, credential datastore.Credential) error {
	tenant, err := Open(s.settings.WithLogin(credential), s.dial, anyOneMember...)
	if err != nil {
		return err
	}
	defer tenant.Close()
	if err := tenant.readFromOneMember(ctx, keyPrefix(schema)); isDenied(rpctypes.Error(err)) {
		return datastore.ErrDenied
	} else if err != nil {
		return fmt.Errorf("reading with the tenant's certificate: %s", status.Convert(err).Message())
	}
	readOutside := clientv3.OpGet(recordPrefix+schema, clientv3.WithSerializable())
	if err := tenant.checkRefused(ctx, readOutside); err != nil {
		return err
	}
	// Some etcd releases don't check permissions inside a nested transaction. The result is the same for every login,
	// and the test costs each member a disk write, so a passed test is trusted for a minute.
	if last := s.nestedTxnChecked.Load(); last == nil || time.Since(*last) > time.Minute {
		inner := clientv3.OpTxn(nil, []clientv3.Op{readOutside}, nil)
		if err := tenant.checkRefused(ctx, clientv3.OpTxn(nil, []clientv3.Op{inner}, nil)); err != nil {
			return err
		}
		s.nestedTxnChecked.Store(new(time.Now()))
	}
	return nil
}

// checkRefused returns datastore.ErrUnconfined if etcd allows the request.
func (s *Store) checkRefused(ctx context.Context, request clientv3.Op) error {
	switch _, err := s.client.Do(ctx, request); {
	case err == nil:
		return datastore.ErrUnconfined
	case !isDenied(err):
		return fmt.Errorf("checking that the login is confined to its schema: %w", err)
	}
	return nil
}

func isDenied(err error) bool {
	return errors.Is(err, rpctypes.ErrPermissionDenied) || errors.Is(err, rpctypes.ErrUserNotFound) || errors.Is(err, rpctypes.ErrUserEmpty)
}

// Revoke implements datastore.Store.
func (s *Store) Revoke(ctx context.Context, record *datastore.Record, keep ...string) error {
	kept, revoked := record.PartitionLogins(keep)
	if err := s.dropUsers(ctx, revoked); err != nil {
		return err
	}
	record.Logins = kept
	return s.SaveRecord(ctx, record)
}

// dropAccess deletes the record's logins, and the role that they share.
func (s *Store) dropAccess(ctx context.Context, record *datastore.Record) error {
	if err := s.dropUsers(ctx, record.Logins); err != nil {
		return err
	}
	return s.dropRole(ctx, roleOf(record.Schema))
}

func (s *Store) dropRole(ctx context.Context, role string) error {
	if _, err := s.client.RoleDelete(ctx, role); datastore.IgnoreErrors(err, rpctypes.ErrRoleNotFound) != nil {
		return fmt.Errorf("deleting role %s: %w", role, err)
	}
	return nil
}

func (s *Store) dropUsers(ctx context.Context, users []string) error {
	for _, user := range users {
		if _, err := s.client.UserDelete(ctx, user); datastore.IgnoreErrors(err, rpctypes.ErrUserNotFound) != nil {
			return fmt.Errorf("deleting user %s: %w", user, err)
		}
	}
	return nil
}
