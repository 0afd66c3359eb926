package agent

import (
	"context"
	"crypto/ecdh"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/sealing"
)

// The keys of the agent's state Secret, apart from that of its kubeconfig.
const (
	keyPrivateKey  = "key"
	keyClusterName = "clusterName"
	keyNamespace   = "namespace"
	keyCredential  = "credential"
	// keyRegistration holds the UID of the ClusterRegistration with which the agent joined.
	keyRegistration = "registration"
	// keyBootstrap holds the checksum of the bootstrap Secret with which the agent joined.
	keyBootstrap = "bootstrap"
)

// state is the Secret on the member cluster that holds the agent's identity and its credential.
type state struct {
	*corev1.Secret
	privateKey *ecdh.PrivateKey
}

// loadState reads the state Secret, or creates it with a new private key. The key is therefore saved before any hub sees it.
func (a *Agent) loadState(ctx context.Context) (state, error) {
	key, stored := a.key(join.StateName), state{Secret: &corev1.Secret{}}
	found, err := kube.Find(ctx, a.Member, key, stored.Secret)
	if err == nil && !found {
		data := map[string][]byte{keyPrivateKey: utilities.RandomBytes(32)}
		stored.Secret = &corev1.Secret{ObjectMeta: fleet.NewStateMeta(key), Data: data}
		err = kube.Save(ctx, a.Member, stored.Secret)
	}
	if err != nil {
		return stored, err
	}
	if !fleet.HasKnownFormat(stored.Secret) {
		return stored, fmt.Errorf("%s is in a newer format: upgrade the agent", stored)
	}
	if stored.privateKey, err = ecdh.X25519().NewPrivateKey(stored.Data[keyPrivateKey]); err != nil {
		return stored, fmt.Errorf("%s has no valid key: restore it or, to join as a new cluster, delete it", stored)
	}
	return stored, nil
}

func (s state) String() string { return "Secret " + client.ObjectKeyFromObject(s.Secret).String() }

// hasJoined reports whether the Secret holds more than the private key.
func (s state) hasJoined() bool { return len(s.Data) > 1 }

func (s state) joinedWith(bootstrap join.Bootstrap) bool {
	return bootstrap.Checksum() == string(s.Data[keyBootstrap])
}

func (s state) credential() (credential join.Credential, err error) {
	const remedy = "apply a new manifest from `tenon cluster token`, and the agent rejoins as itself"
	credential = join.Credential{
		ID:          string(s.Data[keyCredential]),
		ClusterName: string(s.Data[keyClusterName]),
		Namespace:   string(s.Data[keyNamespace]),
	}
	switch {
	case len(s.Data[join.KeyAgentKubeconfig]) == 0:
		return credential, fleet.NewFinding(fleet.KubeconfigMissing, "%s has no kubeconfig: %s", s, remedy)
	case credential.ClusterName == "" || credential.Namespace == "":
		return credential, fleet.NewFinding(fleet.ClusterNameMissing,
			"%s lacks its %s or its %s: %s", s, keyClusterName, keyNamespace, remedy)
	}
	credential.Login, err = fleet.ParseKubeconfig(s.Data[join.KeyAgentKubeconfig], "the kubeconfig in "+s.String())
	return credential, err
}

// saveCredential proves with a heartbeat that a credential works, and only then stores it, in one update.
func (a *Agent) saveCredential(ctx context.Context, stored state, credential join.Credential) error {
	hub, err := a.Network.Open(credential.Login)
	if err != nil {
		return err
	}
	defer hub.Close()
	if err := renewLease(ctx, hub, credential); err != nil {
		return credential.Login.Explain(err)
	}
	if stored.Data[join.KeyAgentKubeconfig], err = credential.Login.Kubeconfig("hub"); err != nil {
		return err
	}
	stored.Data[keyCredential] = []byte(credential.ID)
	stored.Data[keyClusterName] = []byte(credential.ClusterName)
	stored.Data[keyNamespace] = []byte(credential.Namespace)
	return a.Member.Update(ctx, stored.Secret)
}

// ReadPublicKey returns the public key of the agent in a namespace, or "" if that namespace has no agent's state.
func ReadPublicKey(ctx context.Context, member client.Reader, namespace string) (v1alpha1.PublicKey, error) {
	secret := &corev1.Secret{}
	found, err := kube.Find(ctx, member, client.ObjectKey{Namespace: namespace, Name: join.StateName}, secret)
	if !found {
		return "", err
	}
	key, err := ecdh.X25519().NewPrivateKey(secret.Data[keyPrivateKey])
	if err != nil {
		return "", fmt.Errorf("reading the key in Secret %s: %w", join.StateName, err)
	}
	return sealing.PublicKeyOf(key), nil
}
