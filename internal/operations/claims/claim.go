// Package claims takes a tenant from a TenantPool for a job, and gives it back. It needs only the role tenon-claimer.
package claims

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/operations/access"
	"tenon.dev/tenon/internal/resources/tenantclaim"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/sealing"
)

// MaxTTL is the longest that a claim can last.
const MaxTTL = tenantclaim.MaxTTL

// heartbeatPeriod lets several heartbeats in a row get lost. It is also the time limit of each.
const heartbeatPeriod = tenantclaim.HeartbeatTimeout / 6

// maxPollInterval keeps many jobs that wait for an empty pool from taking the CPU time that its new tenants need.
const maxPollInterval = 3 * time.Second

// Claim is a tenant that this process has claimed. Until Detach is called, the claim ends soon after the process does.
type Claim struct {
	Tenant     string
	Kubeconfig []byte
	ExpiresAt  time.Time

	cluster       *operations.Cluster
	key           client.ObjectKey
	stopHeartbeat func()
	ended         atomic.Bool
}

// Take claims a tenant from a pool, and waits if the pool is empty. If it fails, it leaves no claim behind.
func Take(ctx context.Context, c *operations.Cluster, pool string, ttl time.Duration, waiter operations.Waiter) (*Claim, error) {
	if _, err := c.Pool(ctx, pool); err != nil {
		return nil, err
	}
	claimer, err := whoAmI(ctx, c)
	if err != nil {
		return nil, err
	}
	// The private key never leaves this process, so nobody else can open the kubeconfig.
	privateKey, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	request := &v1alpha1.TenantClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: c.Namespace, Name: "claim-" + utilities.RandomHex(6), Labels: map[string]string{v1alpha1.LabelHeartbeat: "0"},
		},
		Spec: v1alpha1.TenantClaimSpec{
			Pool: pool, TTL: &metav1.Duration{Duration: ttl}, PublicKey: sealing.PublicKeyOf(privateKey), ClaimedBy: claimer,
		},
	}
	if err := c.Create(ctx, request); err != nil {
		return nil, fmt.Errorf("claiming a tenant from pool %s: %w", c.Key(pool), err)
	}
	claim := &Claim{cluster: c, key: client.ObjectKeyFromObject(request)}
	claim.startHeartbeat(ctx)
	waiter.MaxInterval = maxPollInterval
	err = waiter.Until(ctx, "pool "+c.Key(pool).String(), func(ctx context.Context) (string, error) { return claim.poll(ctx, privateKey) })
	if err != nil {
		return nil, errors.Join(err, claim.Release(ctx))
	}
	return claim, nil
}

func whoAmI(ctx context.Context, c *operations.Cluster) (v1alpha1.Claimer, error) {
	review := &authenticationv1.SelfSubjectReview{}
	if err := c.Create(ctx, review); err != nil {
		return v1alpha1.Claimer{}, fmt.Errorf("asking the API server for your username: %w", err)
	}
	claimer := v1alpha1.Claimer{Username: review.Status.UserInfo.Username}
	if pod := review.Status.UserInfo.Extra[serviceaccount.PodUIDKey]; len(pod) > 0 {
		claimer.PodUID = pod[0]
	}
	return claimer, nil
}

// poll is an operations.Poll. It fills in the Claim once the operator has answered.
func (c *Claim) poll(ctx context.Context, privateKey *ecdh.PrivateKey) (pending string, _ error) {
	stored := &v1alpha1.TenantClaim{}
	err := c.cluster.Get(ctx, c.key, stored)
	if apierrors.IsNotFound(err) || err == nil && stored.DeletionTimestamp != nil {
		return "", fmt.Errorf("TenantClaim %s was deleted before it had a tenant", c.key)
	}
	if err != nil {
		return "", err
	}
	ready := meta.FindStatusCondition(stored.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil:
		return "waiting for the operator to pick the claim up", nil
	case meta.IsStatusConditionTrue(stored.Status.Conditions, v1alpha1.ConditionStalled):
		return "", errors.New(ready.Message)
	case ready.Status != metav1.ConditionTrue:
		return ready.Message, nil
	}
	kubeconfig, err := sealing.Open(privateKey, tenantclaim.KubeconfigPurpose, stored.Status.SealedKubeconfig)
	if err != nil {
		return "", fmt.Errorf("opening the kubeconfig in TenantClaim %s: %w", c.key, err)
	}
	c.Tenant, c.ExpiresAt = stored.Status.Tenant, ptr.Deref(stored.Status.ExpiresAt, metav1.Time{}).Time
	c.Kubeconfig, err = access.SafeAdminKubeconfig(c.Tenant, kubeconfig)
	return "", err
}

// startHeartbeat goes on after the context has ended, because a job that is interrupted may need its tenant to clean up.
func (c *Claim) startHeartbeat(ctx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var beating sync.WaitGroup
	c.stopHeartbeat = func() {
		cancel()
		beating.Wait()
	}
	beating.Go(func() {
		for count, ticks := 1, time.Tick(heartbeatPeriod); ; count++ {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			// After any other error, the next heartbeat tries again.
			if apierrors.IsNotFound(c.sendHeartbeat(ctx, count)) {
				c.ended.Store(true)
				return
			}
		}
	})
}

// sendHeartbeat removes the label before it sets it, which fails if the label is gone. So a late heartbeat can't undo Detach.
func (c *Claim) sendHeartbeat(ctx context.Context, count int) error {
	label := "/metadata/labels/" + strings.ReplaceAll(v1alpha1.LabelHeartbeat, "/", "~1")
	return c.patch(ctx, types.JSONPatchType,
		fmt.Sprintf(`[{"op": "remove", "path": %[1]q}, {"op": "add", "path": %[1]q, "value": "%[2]d"}]`, label, count))
}

func (c *Claim) patch(ctx context.Context, patchType types.PatchType, patch string) error {
	ctx, cancel := context.WithTimeout(ctx, heartbeatPeriod)
	defer cancel()
	return c.cluster.Patch(ctx, c.object(), client.RawPatch(patchType, []byte(patch)))
}

func (c *Claim) object() *v1alpha1.TenantClaim {
	return &v1alpha1.TenantClaim{ObjectMeta: metav1.ObjectMeta{Namespace: c.key.Namespace, Name: c.key.Name}}
}

// EndedEarly reports whether a heartbeat has found that the claim has expired, or that someone else has released it.
func (c *Claim) EndedEarly() bool { return c.ended.Load() }

// Detach lets the claim outlive this process, until it expires or is released.
func (c *Claim) Detach(ctx context.Context) error {
	c.stopHeartbeat()
	removal := fmt.Sprintf(`{"metadata": {"labels": {%q: null}}}`, v1alpha1.LabelHeartbeat)
	if err := c.patch(ctx, types.MergePatchType, removal); err != nil {
		return fmt.Errorf("keeping tenant %s for its whole --ttl: %w", c.Tenant, err)
	}
	return nil
}

// Release deletes the claim, and so its tenant. It works even if the context has ended.
func (c *Claim) Release(ctx context.Context) error {
	c.stopHeartbeat()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeatPeriod)
	defer cancel()
	if err := c.cluster.Delete(ctx, c.object()); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("releasing TenantClaim %s: %w", c.key, err)
	}
	return nil
}
