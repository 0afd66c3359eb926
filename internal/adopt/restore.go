package adopt

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/utilities"
)

// kamajiFieldManager is the field manager of Kamaji's writes. An object that is given back has its fields under that name again.
const kamajiFieldManager = "kamaji"

// A restoration says how far an object goes back to what it was under Kamaji. Each goes further than the one before.
type restoration int

const (
	// withTenonKeys also leaves a Secret the keys that Tenon has added, because Tenon's pods still mount them.
	withTenonKeys restoration = iota
	// withoutOwner restores everything but the owner references.
	withoutOwner
	withOwner
)

// restore writes a saved object, unless an earlier run has restored it at least that far.
func (t *Takeover) restore(ctx context.Context, saved client.Object, extent restoration) error {
	current, restored := kube.Empty(saved), asNew(saved)
	found, err := kube.Find(ctx, t.Cluster, client.ObjectKeyFromObject(saved), current)
	if err != nil {
		return err
	}
	isRestored := found && !utilities.Managed(current.GetLabels())
	if extent == withOwner {
		isRestored = isRestored && metav1.GetControllerOf(current) != nil
	} else {
		restored.SetOwnerReferences(nil)
	}
	if secret, isSecret := restored.(*corev1.Secret); isSecret {
		currentData := current.(*corev1.Secret).Data
		if extent == withTenonKeys && found {
			savedData := secret.Data
			secret.Data = map[string][]byte{}
			maps.Copy(secret.Data, currentData)
			maps.Copy(secret.Data, savedData)
		}
		isRestored = isRestored && utilities.SemanticallyEqual(secret.Data, currentData)
	}
	if isRestored {
		return nil
	}
	restored.SetResourceVersion(current.GetResourceVersion())
	return kube.Save(ctx, client.WithFieldOwner(t.Cluster, kamajiFieldManager), restored)
}

func (t *Takeover) restoreAll(saved []client.Object, extent restoration) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, object := range saved {
			if err := t.restore(ctx, object, extent); err != nil {
				return err
			}
		}
		return nil
	}
}
