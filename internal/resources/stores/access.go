// Package stores holds the handlers of a DataStore, and tells a tenant's handlers how to reach one.
package stores

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/utilities"
)

// Kind is a DataStore's, as labels give it.
const Kind = "DataStore"

type (
	owner = *v1alpha1.DataStore
	pass  = pipeline.Pass[owner]
)

// Directory finds the database behind a DataStore.
type Directory struct {
	// Namespace is where managed etcd runs.
	Namespace string
	Pool      *datastore.Pool
}

// Home is the namespace of a DataStore's objects, and the start of their names.
func (d Directory) Home(store *v1alpha1.DataStore) client.ObjectKey {
	return client.ObjectKey{Namespace: d.Namespace, Name: "etcd-" + store.Name}
}

// Access is a DataStore with all that its spec points to.
type Access struct {
	DataStore *v1alpha1.DataStore
	Settings  datastore.Settings
	// Signer signs tenants' logins.
	Signer kubeadm.CA
	Etcd   *datastore.Etcd
}

// Checksum changes with anything that decides how the database is reached.
func (a Access) Checksum() string { return a.Settings.Checksum() }

// Reach waits, with the cause, while the database doesn't answer.
func (a Access) Reach(ctx context.Context) error {
	if err := a.Etcd.Ping(ctx); err != nil {
		return pipeline.Wait("DataStoreUnreachable", "DataStore %s does not answer: %v", a.DataStore.Name, err)
	}
	return nil
}

// Open reads a DataStore's keys, for an owner of any kind. It sends the database no request.
func Open[O pipeline.Owner](ctx context.Context, pass *pipeline.Pass[O], directory Directory, store *v1alpha1.DataStore) (Access, error) {
	read := readExternal[O]
	if store.Spec.Managed != nil {
		read = readManaged[O]
	}
	access := Access{DataStore: store}
	if err := read(ctx, pass, directory, &access); err != nil {
		return Access{}, err
	}
	var err error
	if access.Etcd, err = directory.Pool.Get(store.Name, access.Settings); err != nil {
		return Access{}, pipeline.Stall("DataStoreInvalid", "DataStore %s can't be used: %v", store.Name, err)
	}
	return access, nil
}

func readManaged[O pipeline.Owner](ctx context.Context, pass *pipeline.Pass[O], directory Directory, access *Access) error {
	name, home := access.DataStore.Name, directory.Home(access.DataStore)
	var ca, admin corev1.Secret
	for handler, secret := range map[string]*corev1.Secret{resourceCA: &ca, resourceAdmin: &admin} {
		found, err := pass.Find(ctx, client.ObjectKey{Namespace: home.Namespace, Name: home.Name + "-" + handler}, secret)
		if err != nil {
			return err
		}
		if !found || !utilities.Managed(secret.Labels) || secret.Labels[v1alpha1.LabelName] != name {
			return pipeline.Wait("DataStoreNotReady", "DataStore %s does not have its keys: `kubectl describe datastore %s` says why", name, name)
		}
	}
	opened, err := pki.OpenAuthority(pipeline.Secret{Name: ca.Name, Data: ca.Data}, pass.Now, pki.CAFiles)
	if err != nil {
		return pipeline.Stall("DataStoreInvalid", "Secret %s/%s of DataStore %s can't be used: %v", ca.Namespace, ca.Name, name, err)
	}
	login := pki.TLSFiles.In(admin.Data)
	access.Signer = opened.Value.CA
	if ca.Annotations[v1alpha1.AnnotationRotationStep] == string(v1alpha1.StepTrust) {
		// The bridge spares every tenant a rollout at this step.
		access.Signer.Bundle = kubeadm.EncodeCertificates(access.Signer.Certificate)
	}
	access.Settings = datastore.Settings{
		Endpoints: []string{cluster{home}.endpoint()},
		CA:        access.Signer.Bundle,
		Admin:     datastore.Credential(login),
	}
	return nil
}

func readExternal[O pipeline.Owner](ctx context.Context, pass *pipeline.Pass[O], _ Directory, access *Access) error {
	store := access.DataStore
	ca, err := readPair(ctx, pass, store, "certificateAuthority", store.Spec.TLSConfig.CertificateAuthority)
	if err != nil {
		return err
	}
	login, err := readPair(ctx, pass, store, "clientCertificate", store.Spec.TLSConfig.ClientCertificate)
	if err != nil {
		return err
	}
	signer, err := ca.ParseCA(pass.Now)
	if err != nil {
		return invalid(store, "certificateAuthority", err)
	}
	if _, err := login.Parse(); err != nil {
		return invalid(store, "clientCertificate", err)
	}
	access.Signer = kubeadm.CA{Pair: signer, Bundle: ca.Certificate}
	access.Settings = datastore.Settings{Endpoints: store.Spec.Endpoints, CA: ca.Certificate, Admin: datastore.Credential(login)}
	return nil
}

func readPair[O pipeline.Owner](ctx context.Context, pass *pipeline.Pass[O], store owner, field string, pair v1alpha1.KeyPair) (read kubeadm.PEM, err error) {
	if read.Certificate, err = readValue(ctx, pass, store, field+".certificate", pair.Certificate); err != nil {
		return read, err
	}
	read.Key, err = readValue(ctx, pass, store, field+".privateKey", pair.PrivateKey)
	return read, err
}

func readValue[O pipeline.Owner](ctx context.Context, pass *pipeline.Pass[O], store owner, field string, value v1alpha1.Value) ([]byte, error) {
	reference := value.SecretReference
	if reference == nil {
		return kubeadm.WithoutBOM(value.Content), nil
	}
	key := client.ObjectKey{Namespace: reference.Namespace, Name: reference.Name}
	data, found, err := pass.Referenced(ctx, key)
	switch {
	case err != nil:
		return nil, err
	case !found:
		return nil, invalid(store, field, fmt.Errorf("there is no Secret %s", key))
	case len(data[reference.KeyPath]) == 0:
		return nil, invalid(store, field, fmt.Errorf("there is no key %q in Secret %s", reference.KeyPath, key))
	}
	return kubeadm.WithoutBOM(data[reference.KeyPath]), nil
}

func invalid(store owner, field string, cause error) error {
	return pipeline.Stall("DataStoreInvalid", "spec.tlsConfig.%s of DataStore %s can't be used: %v", field, store.Name, cause)
}

// References lists the Secrets that a DataStore's spec points to.
func References(store *v1alpha1.DataStore) (keys []client.ObjectKey) {
	if store.Spec.TLSConfig == nil {
		return nil
	}
	for _, pair := range []v1alpha1.KeyPair{store.Spec.TLSConfig.CertificateAuthority, store.Spec.TLSConfig.ClientCertificate} {
		for _, reference := range []*v1alpha1.SecretReference{pair.Certificate.SecretReference, pair.PrivateKey.SecretReference} {
			if reference != nil {
				keys = append(keys, client.ObjectKey{Namespace: reference.Namespace, Name: reference.Name})
			}
		}
	}
	return keys
}
