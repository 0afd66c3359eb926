package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
)

// kamajiLoginKeys are the keys with Kamaji's datastore login, in the two Secrets that Tenon has added its own keys to.
var kamajiLoginKeys = map[string][]string{
	v1alpha1.ResourceDataStoreConfig:      {"DB_CONNECTION_STRING", "DB_SCHEMA", "DB_USER", "DB_PASSWORD"},
	v1alpha1.ResourceDataStoreCertificate: {"server.crt", "server.key"},
}

// Finish removes what Kamaji has left, and has the operator encrypt the tenant's Secrets. Afterwards the tenant
// depends on nothing of Kamaji's.
func (t *Takeover) Finish(ctx context.Context) error {
	if err := t.loadRecord(ctx); err != nil {
		return err
	}
	if t.record == nil {
		return t.checkFinished(ctx)
	}
	if err := t.checkCanFinish(ctx); err != nil {
		return err
	}
	return t.run(ctx,
		step{"Waiting until the tenant is Ready", t.awaitTenant(func(adopted tenant) bool {
			return isReady(adopted) && len(oldCopies(adopted)) == 0 || t.record.Ending == v1alpha1.TakeoverFinishing
		})},
		step{"Closing the way back", once(func(ctx context.Context) error { return t.chooseEnding(ctx, v1alpha1.TakeoverFinishing) })},
		step{"Checking that Kamaji owns nothing", once(t.handOver)},
		step{"Checking that Kamaji has no pods", t.removePods(t.kamajiWorkload)},
		step{"Deleting Kamaji's TenantControlPlane", t.deleteKamajiTenant},
		step{"Turning encryption on", once(t.requestEncryption)},
		step{"Encrypting the tenant's Secrets, and deleting Kamaji's datastore login", t.awaitTenant(func(adopted tenant) bool {
			return adopted.Takeover() == "" && isReady(adopted)
		})},
		step{"Removing Kamaji's files", once(t.removeKamajiFiles)},
		step{"Deleting the record", once(t.deleteRecord)},
	)
}

// checkFinished explains why there is no record. It is no error if an earlier run has finished.
func (t *Takeover) checkFinished(ctx context.Context) error {
	adopted, tenonErr := t.findTenant(ctx)
	original, kamajiErr := t.findKamajiTenant(ctx)
	switch {
	case tenonErr != nil || kamajiErr != nil:
		return errors.Join(tenonErr, kamajiErr)
	case adopted == nil:
		return fmt.Errorf("tenant %s has not been taken over: run `%s` first", t.key(), t.Command(""))
	case original != nil || adopted.Takeover() != "":
		return t.recordLost()
	}
	return nil
}

func (t *Takeover) checkCanFinish(ctx context.Context) error {
	adopted, err := t.findTenant(ctx)
	switch {
	case err != nil:
		return err
	case adopted == nil || t.isBeingUndone(adopted) || adopted.Takeover() == v1alpha1.TakeoverStarting:
		return fmt.Errorf("the takeover of tenant %s is not complete: run `%s` first", t.key(), t.Command(""))
	}
	var obstacles []string
	for _, name := range adopted.DataStores() {
		obstacle, err := t.obstacleIn(ctx, adopted, name)
		if err != nil {
			return err
		}
		if obstacle != "" {
			obstacles = append(obstacles, obstacle)
		}
	}
	if len(obstacles) > 0 {
		return fmt.Errorf("the takeover of tenant %s can't be finished yet, and nothing was changed:\n  %s",
			t.key(), strings.Join(obstacles, "\n  "))
	}
	return nil
}

// obstacleIn says why one of the tenant's DataStores keeps the takeover from finishing. It returns "" if it doesn't.
func (t *Takeover) obstacleIn(ctx context.Context, adopted tenant, dataStore string) (string, error) {
	if slices.Contains(oldCopies(adopted), dataStore) {
		if adopted.Annotations[v1alpha1.AnnotationReleaseSource] == dataStore {
			return "", nil // Finish waits for the erasure.
		}
		return fmt.Sprintf("DataStore %[1]s still has an old copy of the data, with unencrypted Secrets. "+
			"Erase it with `kubectl annotate%[2]s tenant %[3]s %[4]s=%[1]s`.",
			dataStore, t.Cluster.Flags, t.Name, v1alpha1.AnnotationReleaseSource), nil
	}
	store := &v1alpha1.DataStore{}
	if found, err := kube.Find(ctx, t.Cluster, client.ObjectKey{Name: dataStore}, store); !found {
		return "", err
	}
	ties, err := t.tiesToKamaji(ctx, store)
	if err != nil || ties.none() {
		return "", err
	}
	return t.explainTies(ties, dataStore), nil
}

// oldCopies returns the DataStores that the tenant has migrated away from, and that still have its data.
func oldCopies(adopted tenant) []string {
	return slices.DeleteFunc(slices.Clone(adopted.Status.Data.Kept), func(name string) bool { return name == adopted.Spec.DataStore })
}

func (t *Takeover) requestEncryption(ctx context.Context) error {
	if t.record.EncryptionRequested {
		return nil
	}
	if err := t.markTenant(ctx, v1alpha1.TakeoverFinishing); err != nil {
		return err
	}
	next := *t.record
	next.EncryptionRequested = true
	return t.saveRecord(ctx, next)
}

func (t *Takeover) removeKamajiFiles(ctx context.Context) error {
	for _, saved := range t.record.Saved.files() {
		handler, current := handlerOf(saved, t.Name), kube.Empty(saved)
		found, err := kube.Find(ctx, t.Cluster, client.ObjectKeyFromObject(saved), current)
		if secret, isSecret := current.(*corev1.Secret); found && isSecret {
			err = kube.Edit(ctx, t.Cluster, secret, func() {
				for _, key := range kamajiLoginKeys[handler] {
					delete(secret.Data, key)
				}
			})
		} else if found && handler == "" {
			err = kube.Delete(ctx, t.Cluster, current)
		}
		if err != nil {
			return err
		}
	}
	return t.allowAdoption(ctx, false)
}
