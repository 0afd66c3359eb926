package agent

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/utilities"
)

// The keys of the agent's Secret, beside fleet.KeyAgentKubeconfig.
const (
	keyPrivateKey  = "key"
	keyClusterName = "clusterName"
	keyNamespace   = "namespace"
	keyCredential  = "credential"
	// keyRegistration is the UID of the request that the agent joined by, and keyBootstrap the checksum of the Secret that it filed it with.
	keyRegistration = "registration"
	keyBootstrap    = "bootstrap"
)

// state is the agent's Secret.
type state struct {
	*corev1.Secret
	key *ecdh.PrivateKey
}

// load makes the agent's key, and has saved it before anything is said to a hub.
func (a *Agent) load(ctx context.Context) (state, error) {
	held := state{Secret: &corev1.Secret{}}
	err := a.Member.Get(ctx, a.key(fleet.StateName), held.Secret)
	if apierrors.IsNotFound(err) {
		held.Secret = &corev1.Secret{ObjectMeta: fleet.Stored(a.key(fleet.StateName)), Data: map[string][]byte{keyPrivateKey: utilities.RandomBytes(32)}}
		err = a.Member.Create(ctx, held.Secret)
	}
	if err != nil {
		return held, err
	}
	if !fleet.Readable(held.Secret) {
		return held, fmt.Errorf("%s is in a later format: upgrade the agent", held)
	}
	if held.key, err = ecdh.X25519().NewPrivateKey(held.Data[keyPrivateKey]); err != nil {
		return held, fmt.Errorf("%s has no valid key: restore it or, to join as a new cluster, delete it", held)
	}
	return held, nil
}

func (s state) String() string { return "Secret " + client.ObjectKeyFromObject(s.Secret).String() }

func (s state) hasJoined() bool { return len(s.Data) > 1 }

func (s state) credential() (c fleet.Credential, err error) {
	const again = "apply a new manifest from `tenon cluster token`, and the agent returns as itself"
	c = fleet.Credential{ID: string(s.Data[keyCredential]), ClusterName: string(s.Data[keyClusterName]), Namespace: string(s.Data[keyNamespace])}
	switch {
	case len(s.Data[fleet.KeyAgentKubeconfig]) == 0:
		return c, fleet.Found(fleet.KubeconfigMissing, "%s has no kubeconfig: %s", s, again)
	case c.ClusterName == "" || c.Namespace == "":
		return c, fleet.Found(fleet.ClusterNameMissing, "%s lacks its %s or its %s: %s", s, keyClusterName, keyNamespace, again)
	}
	c.Login, err = fleet.ParseKubeconfig(s.Data[fleet.KeyAgentKubeconfig], "the kubeconfig in "+s.String())
	return c, err
}

// adopt tests a credential, and then stores it in one update.
func (a *Agent) adopt(ctx context.Context, held state, c fleet.Credential) error {
	hub, err := a.Network.Open(c.Login)
	if err != nil {
		return err
	}
	defer hub.Close()
	if err := beat(ctx, hub, c); err != nil {
		return c.Login.Explain(err)
	}
	if held.Data[fleet.KeyAgentKubeconfig], err = c.Login.Kubeconfig("hub"); err != nil {
		return err
	}
	held.Data[keyCredential], held.Data[keyClusterName], held.Data[keyNamespace] = []byte(c.ID), []byte(c.ClusterName), []byte(c.Namespace)
	return a.Member.Update(ctx, held.Secret)
}

// claims are what the agent says of its cluster.
func (a *Agent) claims(ctx context.Context) (claims v1alpha1.ClusterRegistrationSpec, err error) {
	settings := &corev1.ConfigMap{}
	if err := a.Member.Get(ctx, a.key(fleet.AgentName), settings); client.IgnoreNotFound(err) != nil {
		return claims, err
	}
	asked, err := labels.ConvertSelectorToLabelsMap(strings.Join(strings.Fields(strings.ReplaceAll(settings.Data["labels"], ",", " ")), ","))
	if err != nil {
		return claims, fmt.Errorf("the labels in ConfigMap %s must be like a=b,c=d: %w", a.key(fleet.AgentName), err)
	}
	claims.Labels = map[string]v1alpha1.LabelValue{}
	for key, value := range asked {
		claims.Labels[key] = v1alpha1.LabelValue(value)
	}
	if claims.ClusterID = cmp.Or(strings.TrimSpace(settings.Data["clusterID"]), a.ClusterID); claims.ClusterID == "" {
		claims.ClusterID, err = a.Member.ID(ctx)
	}
	return claims, err
}
