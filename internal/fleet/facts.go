package fleet

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	maxClusterIDLength = 128
	maxVersionLength   = 64
)

// Facts describe a member cluster in the status of its MemberCluster.
type Facts struct {
	ClusterID string `json:"clusterID"`
	Version   string `json:"version"`
	Nodes     int32  `json:"nodes"`
	// ConfinedTo is the only namespace in which the member's agent has rights. It is empty if the agent is not confined.
	ConfinedTo string `json:"confinedTo,omitempty"`
}

// Sanitized limits the size of facts that an agent has reported, and replaces their control characters.
func (f Facts) Sanitized() Facts {
	return Facts{
		ClusterID:  Printable(f.ClusterID, maxClusterIDLength),
		Version:    Printable(f.Version, maxVersionLength),
		Nodes:      max(f.Nodes, 0),
		ConfinedTo: Printable(f.ConfinedTo, validation.DNS1123LabelMaxLength),
	}
}

// ReadFacts reads the cluster's facts. After an error, it returns those that it has read so far.
func (c *Cluster) ReadFacts(ctx context.Context) (facts Facts, err error) {
	if facts.ClusterID, err = c.ID(ctx); err != nil {
		return facts, err
	}
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes, client.Limit(1)); err != nil {
		return facts, err
	}
	facts.Nodes = int32(len(nodes.Items)) + int32(ptr.Deref(nodes.RemainingItemCount, 0))
	facts.Version, err = c.version(ctx)
	return facts, err
}

// ID returns the UID of the kube-system namespace, which identifies the cluster.
func (c *Cluster) ID(ctx context.Context) (string, error) {
	namespace := &corev1.Namespace{}
	err := c.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, namespace)
	return Truncate(string(namespace.UID), maxClusterIDLength), err
}

func (c *Cluster) version(ctx context.Context) (string, error) {
	discoveryClient, err := discovery.NewDiscoveryClientForConfigAndClient(&rest.Config{Host: c.server}, c.httpClient)
	if err != nil {
		return "", err
	}
	body, err := discoveryClient.RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return "", err
	}
	var version struct{ GitVersion string }
	err = json.Unmarshal(body, &version)
	return Truncate(version.GitVersion, maxVersionLength), err
}
