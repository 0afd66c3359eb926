package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// Tokens are those that one holder has of one ServiceAccount. Each lasts only as long as a Secret beside
// the account, its anchor, so that it can be revoked alone.
type Tokens struct {
	Account client.ObjectKey
	Holder  string
}

// Token is one of them. Its ID is its anchor's UID.
type Token struct{ ID, Value string }

func (t Tokens) labels() map[string]string {
	return map[string]string{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy, v1alpha1.LabelAccount: t.Account.Name, v1alpha1.LabelHolder: t.Holder}
}

// Mint makes one. Where the server grants less time than is asked for, the token has no end but its anchor's deletion.
func (t Tokens) Mint(ctx context.Context, cluster client.Client, now time.Time, lifetime time.Duration) (Token, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: t.Account.Namespace, Name: t.Account.Name}}
	if err := cluster.Get(ctx, t.Account, account); client.IgnoreNotFound(err) != nil {
		return Token{}, err
	}
	anchor := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: account.Namespace, GenerateName: account.Name + "-", Labels: t.labels(),
		Annotations: map[string]string{v1alpha1.AnnotationExpiresAt: now.Add(lifetime).UTC().Format(time.RFC3339)},
	}}
	if account.UID != "" {
		anchor.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: account.Name, UID: account.UID}}
	}
	stored := anchor.DeepCopy()
	if err := cluster.Create(ctx, anchor); err != nil {
		return Token{}, fmt.Errorf("making a token for ServiceAccount %s: %w", t.Account, err)
	}

	seconds := int64(max(lifetime, 10*time.Minute).Seconds())
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: &seconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: anchor.Name, UID: anchor.UID},
	}}
	asked := seconds
	err := cluster.SubResource("token").Create(ctx, account, request)
	if err == nil && ptr.Deref(request.Spec.ExpirationSeconds, 0) >= asked {
		return Token{string(anchor.UID), request.Status.Token}, nil
	}
	if err := errors.Join(err, cluster.Delete(ctx, anchor)); err != nil {
		return Token{}, fmt.Errorf("asking for a token of ServiceAccount %s: %w", t.Account, err)
	}
	return t.mintStored(ctx, cluster, stored)
}

// mintStored has the controller manager put a token into the anchor itself.
func (t Tokens) mintStored(ctx context.Context, cluster client.Client, anchor *corev1.Secret) (Token, error) {
	anchor.Type, anchor.Annotations[corev1.ServiceAccountNameKey] = corev1.SecretTypeServiceAccountToken, t.Account.Name
	err := cluster.Create(ctx, anchor)
	if err == nil {
		err = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, false, func(ctx context.Context) (bool, error) {
			err := cluster.Get(ctx, client.ObjectKeyFromObject(anchor), anchor)
			return len(anchor.Data[corev1.ServiceAccountTokenKey]) > 0, client.IgnoreNotFound(err)
		})
	}
	if err != nil {
		_ = cluster.Delete(context.WithoutCancel(ctx), anchor) // If it stays, it goes with the next token that is revoked.
		return Token{}, fmt.Errorf("waiting for the controller manager to fill a token Secret of ServiceAccount %s: %w", t.Account, err)
	}
	return Token{string(anchor.UID), string(anchor.Data[corev1.ServiceAccountTokenKey])}, nil
}

// Anchors lists them.
func (t Tokens) Anchors(ctx context.Context, cluster client.Reader) ([]corev1.Secret, error) {
	var anchors corev1.SecretList
	if err := cluster.List(ctx, &anchors, client.InNamespace(t.Account.Namespace), client.MatchingLabels(t.labels())); err != nil {
		return nil, fmt.Errorf("listing the tokens of ServiceAccount %s: %w", t.Account, err)
	}
	return anchors.Items, nil
}

// ExpiryOf is when an anchor must go. That of a garbled one has passed.
func ExpiryOf(anchor *corev1.Secret) time.Time {
	expiry, _ := time.Parse(time.RFC3339, anchor.Annotations[v1alpha1.AnnotationExpiresAt])
	return expiry
}
