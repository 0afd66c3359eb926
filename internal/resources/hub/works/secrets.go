package works

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/utilities"
)

// readOwnSecret returns a Secret that one of a Work's handlers has stored, or an empty Secret if there is none.
func (env Environment) readOwnSecret(
	ctx context.Context, reader client.Reader, hubWork Work, handler, suffix string,
) (*corev1.Secret, error) {
	key, secret := env.KeyPrefix(hubWork), &corev1.Secret{}
	key.Name += "-" + suffix
	found, err := kube.Find(ctx, reader, key, secret)
	if !found || !utilities.BelongsTo(secret, kube.KindOf(hubWork), hubWork.GetName(), handler) {
		return &corev1.Secret{}, err
	}
	return secret, secrets.CheckFormat(secret)
}

// listOwnSecrets returns all Secrets that one of a Work's handlers has stored. The caller must not change them.
func (env Environment) listOwnSecrets(ctx context.Context, reader client.Reader, hubWork Work, handler string) ([]corev1.Secret, error) {
	var list corev1.SecretList
	labels := client.MatchingLabels(utilities.HandlerLabels(kube.KindOf(hubWork), hubWork.GetName(), handler))
	namespace := client.InNamespace(env.KeyPrefix(hubWork).Namespace)
	if err := reader.List(ctx, &list, namespace, labels, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the Secrets of %s: %w", kube.Describe(hubWork), err)
	}
	return list.Items, nil
}

// IsObjectName reports whether a handler of a Work or a ClusterWork gives one of its Secrets this name.
func IsObjectName(kind, owner, handler, name string) bool {
	if kind == resources.KindClusterWork {
		owner = clusterWorkPrefix + owner
	}
	if handler == resourceBundle {
		id, named := strings.CutPrefix(name, owner+"-"+bundleSuffix(""))
		return named && len(id) == bundleIDLength
	}
	return name == owner+"-"+handler
}

// ReferencedSecrets lists the Secrets that a Work's spec names.
func (env Environment) ReferencedSecrets(hubWork Work) (keys []client.ObjectKey) {
	spec := hubWork.WorkSpec()
	for _, secret := range spec.SecretRefs {
		keys = append(keys, env.keyOf(hubWork, secret.Name))
	}
	if spec.Helm != nil && spec.Helm.PullSecretRef != nil {
		keys = append(keys, env.keyOf(hubWork, spec.Helm.PullSecretRef.Name))
	}
	return keys
}

// keyOf locates a Secret that a Work's spec names. That of a ClusterWork is never in a member's namespace.
func (env Environment) keyOf(hubWork Work, secretName string) client.ObjectKey {
	return client.ObjectKey{Namespace: env.KeyPrefix(hubWork).Namespace, Name: secretName}
}

// failureLifetime is how long a failed pull or rendering is not tried again with the same inputs.
const failureLifetime = time.Minute

// unlessRecentlyFailed does slow work, unless the same inputs have just made it fail. It first calls before, whose error isn't remembered.
func (env Environment) unlessRecentlyFailed(ctx context.Context, inputs string, before, slowWork func() error) error {
	if failure, failed := env.recentFailures.Get(inputs); failed {
		return failure.(error)
	}
	if err := before(); err != nil {
		return err
	}
	err := slowWork()
	if err != nil && ctx.Err() == nil {
		env.recentFailures.Add(inputs, err, failureLifetime)
	}
	return err
}
