package adopt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
)

const (
	// recordVersion is the version of a record's stored format.
	recordVersion = 1
	recordKey     = "record.json"
	// recordType tells a record's Secret from a user's Secret of the same name.
	recordType corev1.SecretType = "tenon.dev/takeover"
)

// A record has all that is needed to continue or to undo a takeover. It is stored in the Secret <tenant>-takeover.
type record struct {
	Version   int       `json:"version"`
	KamajiUID types.UID `json:"kamajiUID"`
	// Ending is TakeoverUndoing or TakeoverFinishing, once the user has chosen one. Finishing is final.
	Ending v1alpha1.TakeoverStep `json:"ending,omitempty"`
	// EncryptionRequested is set once the operator has been asked to finish its part.
	EncryptionRequested bool `json:"encryptionRequested,omitempty"`
	// Tenant is the manifest of Tenon's tenant, and Adoption is its entry in the DataStore.
	Tenant   tenant            `json:"tenant"`
	Adoption v1alpha1.Adoption `json:"adoption"`
	// Saved are Kamaji's objects as they were when Kamaji was paused.
	Saved kamajiObjects `json:"saved"`
}

func (t *Takeover) recordKey() client.ObjectKey { return t.Cluster.Key(t.Name + "-takeover") }

func (t *Takeover) newRecordSecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: t.Cluster.Namespace, Name: t.recordKey().Name}, Type: recordType}
}

// findRecordSecret returns a new Secret, without a resourceVersion, if there is no record.
func (t *Takeover) findRecordSecret(ctx context.Context) (*corev1.Secret, error) {
	key, secret := t.recordKey(), &corev1.Secret{}
	switch found, err := kube.Find(ctx, t.Cluster, key, secret); {
	case err != nil:
		return nil, err
	case !found:
		return t.newRecordSecret(), nil
	case secret.Type != recordType:
		return nil, fmt.Errorf("the takeover needs the name of Secret %s for its record: rename or delete that Secret", key)
	}
	return secret, nil
}

// loadRecord sets the field record, if a takeover is under way.
func (t *Takeover) loadRecord(ctx context.Context) error {
	secret, err := t.findRecordSecret(ctx)
	t.record, t.recordSecret = nil, secret
	if err != nil || secret.ResourceVersion == "" {
		return err
	}
	stored, err := parseRecord(secret.Data[recordKey])
	if err != nil {
		return fmt.Errorf("reading Secret %s: %w", t.recordKey(), err)
	}
	original, err := t.findKamaji(ctx, kamajiTenantKind, t.key())
	if err != nil {
		return err
	}
	adopted, err := t.findTenant(ctx)
	// If someone has resumed Kamaji before Tenon had a tenant, Kamaji has taken its objects back, and may have changed them since.
	if isOutdated := adopted == nil && original != nil && !isPausedByTakeover(original); !isOutdated {
		t.record = stored
	}
	return err
}

var errOtherRun = errors.New("another run of `tenon adopt` is working on the tenant, so this one has stopped")

// checkRecordUnchanged keeps two runs from working against each other. The one that has changed the record last goes on.
func (t *Takeover) checkRecordUnchanged(ctx context.Context) error {
	secret, err := t.findRecordSecret(ctx)
	if err == nil && secret.ResourceVersion != t.recordSecret.ResourceVersion {
		return errOtherRun
	}
	return err
}

func parseRecord(encoded []byte) (*record, error) {
	stored := &record{}
	switch err := json.Unmarshal(encoded, stored); {
	case err != nil:
		return nil, fmt.Errorf("the record is corrupt: %w", err)
	case stored.Version != recordVersion:
		return nil, fmt.Errorf("the record has version %d, but this release of Tenon reads only version %d", stored.Version, recordVersion)
	case stored.Tenant == nil, slices.Contains(stored.Saved.Secrets, nil), slices.Contains(stored.Saved.ConfigMaps, nil),
		len(stored.Saved.missing(stored.Tenant.Name)) > 0:
		return nil, errors.New("the record is corrupt: it lacks some of the tenant's objects")
	}
	return stored, nil
}

// saveRecord also stores the kubeconfigs that Kamaji's pods need, each under a key of its own, so that they can be mounted.
func (t *Takeover) saveRecord(ctx context.Context, next record) error {
	encoded, err := json.Marshal(next)
	if err != nil {
		return err
	}
	secret := t.recordSecret.DeepCopy()
	secret.Data = map[string][]byte{recordKey: encoded}
	for _, kubeconfig := range next.podKubeconfigs() {
		maps.Copy(secret.Data, kubeconfig.Data)
	}
	if err := kube.Save(ctx, t.Cluster, secret); err != nil {
		return err
	}
	t.record, t.recordSecret = &next, secret
	return nil
}

// chooseEnding records that the takeover is being undone or finished. The ending "" takes an undo back.
func (t *Takeover) chooseEnding(ctx context.Context, ending v1alpha1.TakeoverStep) error {
	if t.record.Ending == ending {
		return nil
	}
	next := *t.record
	next.Ending = ending
	return t.saveRecord(ctx, next)
}

func (t *Takeover) deleteRecord(ctx context.Context) error {
	if version := t.recordSecret.ResourceVersion; version != "" {
		if err := t.Cluster.Delete(ctx, t.recordSecret, client.Preconditions{ResourceVersion: &version}); err != nil {
			return fmt.Errorf("deleting Secret %s: %w", t.recordKey(), err)
		}
	}
	t.recordSecret = t.newRecordSecret()
	return nil
}
