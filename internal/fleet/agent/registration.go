package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/utilities/sealing"
)

// registrationTimeout is how long the agent waits for the hub's decision before it reports that the hub is silent.
const registrationTimeout = 3 * time.Minute

// register uses the bootstrap Secret to create a ClusterRegistration on the hub, and stores the credential that the hub issues.
func (a *Agent) register(ctx context.Context, stored state) error {
	_, bootstrap, err := a.readBootstrap(ctx)
	if err != nil {
		return err
	}
	spec, err := a.registrationSpec(ctx)
	if err != nil {
		return err
	}
	spec.PublicKey, spec.AgentPod = sealing.PublicKeyOf(stored.privateKey), a.Pod
	registration := &v1alpha1.ClusterRegistration{
		ObjectMeta: metav1.ObjectMeta{Namespace: bootstrap.Namespace, Name: join.Fingerprint(spec.PublicKey)},
		Spec:       spec,
	}

	hub, err := a.Network.Open(bootstrap.Login)
	if err != nil {
		return err
	}
	defer hub.Close()
	if err := submitAndWait(ctx, hub, registration); err != nil {
		return a.explainBootstrapError(bootstrap, err)
	}
	credential, err := join.Unseal(registration.Status.SealedCredential, stored.privateKey)
	if err != nil {
		return err
	}
	stored.Data[keyRegistration] = []byte(registration.UID)
	stored.Data[keyBootstrap] = []byte(bootstrap.Checksum())
	return a.saveCredential(ctx, stored, credential)
}

// registrationSpec returns the cluster ID and the labels that the agent claims for its cluster.
func (a *Agent) registrationSpec(ctx context.Context) (spec v1alpha1.ClusterRegistrationSpec, _ error) {
	settings := &corev1.ConfigMap{}
	if _, err := kube.Find(ctx, a.Member, a.key(join.AgentName), settings); err != nil {
		return spec, err
	}
	// Commas and white space both separate labels.
	pairs := strings.Fields(strings.ReplaceAll(settings.Data["labels"], ",", " "))
	requested, err := labels.ConvertSelectorToLabelsMap(strings.Join(pairs, ","))
	if err != nil {
		return spec, fmt.Errorf("the labels in ConfigMap %s must be like a=b,c=d: %w", a.key(join.AgentName), err)
	}
	spec.Labels = map[string]v1alpha1.LabelValue{}
	for key, value := range requested {
		spec.Labels[key] = v1alpha1.LabelValue(value)
	}
	spec.ClusterID = cmp.Or(strings.TrimSpace(settings.Data["clusterID"]), a.ClusterID)
	if spec.ClusterID == "" {
		spec.ClusterID, err = a.Member.ID(ctx)
	}
	return spec, err
}

// submitAndWait creates the registration unless it exists, and polls it until the hub has issued a credential or has refused.
func submitAndWait(ctx context.Context, hub *fleet.Cluster, registration *v1alpha1.ClusterRegistration) error {
	key := client.ObjectKeyFromObject(registration)
	var latency time.Duration
	read := func() error {
		started := time.Now()
		err := hub.Get(ctx, key, registration)
		latency = time.Since(started)
		return err
	}
	err := read()
	if apierrors.IsNotFound(err) {
		err = hub.Create(ctx, registration)
	}
	backoff, deadline := newBackoff(), time.Now().Add(registrationTimeout)
	for err == nil && len(registration.Status.SealedCredential) == 0 {
		joined := meta.FindStatusCondition(registration.Status.Conditions, v1alpha1.ConditionJoined)
		if joined != nil && joined.Status == metav1.ConditionFalse {
			return fleet.NewFinding(joined.Reason, "%s", joined.Message)
		}
		if time.Now().After(deadline) {
			return fleet.NewFinding(fleet.AwaitingApproval,
				"the hub has not answered ClusterRegistration %s: check that its operator runs", key)
		}
		// A slow hub is probably serving many agents at once, so the agent polls it less often.
		delayForLoad := min(10*latency, wait.Jitter(10*time.Second, 0.5))
		select {
		case <-ctx.Done():
		case <-time.After(max(backoff.Step(), delayForLoad)):
		}
		*registration = v1alpha1.ClusterRegistration{}
		err = read()
	}
	return err
}

func (a *Agent) readBootstrap(ctx context.Context) (*corev1.Secret, join.Bootstrap, error) {
	key, secret := a.key(join.BootstrapName), &corev1.Secret{}
	found, err := kube.Find(ctx, a.Member, key, secret)
	if err != nil {
		return nil, join.Bootstrap{}, err
	}
	if !found {
		return nil, join.Bootstrap{}, fleet.NewFinding(fleet.BootstrapSecretMissing,
			"there is no Secret %s: apply the manifest from `tenon cluster token`", key)
	}
	bootstrap, err := join.ParseBootstrap(secret.Data, key.String())
	return secret, bootstrap, err
}

// explainBootstrapError blames the bootstrap Secret, and not the agent's credential, if the hub refuses a request.
func (a *Agent) explainBootstrapError(bootstrap join.Bootstrap, err error) error {
	err = bootstrap.Login.Explain(err)
	reason := fleet.ReasonOf(err)
	if reason != fleet.PermissionDenied && !fleet.NeedsRegistration(reason) {
		return err
	}
	return fleet.NewFinding(fleet.BootstrapSecretUnauthorized,
		"the hub refuses Secret %s, whose JoinToken may have expired: create a new one with `tenon cluster token` (%v)",
		a.key(join.BootstrapName), err)
}

// deleteUsedBootstrap deletes the bootstrap Secret if the agent joined with it.
// Any other bootstrap Secret stays, so that the agent can use it if the hub rejects the credential.
func (a *Agent) deleteUsedBootstrap(ctx context.Context, stored state) error {
	secret, bootstrap, err := a.readBootstrap(ctx)
	switch {
	case fleet.ReasonOf(err) != "": // The Secret is absent or invalid.
		return nil
	case err != nil || !stored.joinedWith(bootstrap):
		return err
	}
	return client.IgnoreNotFound(a.Member.Delete(ctx, secret, client.Preconditions{ResourceVersion: &secret.ResourceVersion}))
}

// hasBootstrapForOtherHub reports whether a joined agent has a new bootstrap Secret with a different address or CA.
// Such a Secret is for another hub, or for a hub that has been rebuilt.
func (a *Agent) hasBootstrapForOtherHub(ctx context.Context, stored state) bool {
	credential, err := stored.credential()
	if err != nil {
		return false
	}
	_, bootstrap, err := a.readBootstrap(ctx)
	if err != nil || stored.joinedWith(bootstrap) {
		return false
	}
	return bootstrap.Login.WithToken("").Checksum() != credential.Login.WithToken("").Checksum()
}
