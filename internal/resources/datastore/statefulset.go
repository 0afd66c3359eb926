package datastore

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/utilities"
)

// resourceMembers is the handler of the StatefulSet. Its Pods and PersistentVolumeClaims have that handler's labels too.
const resourceMembers = "members"

const quotaFlag = "--quota-backend-bytes="

// Keys are the handles of the CAs and certificates that each member mounts.
type Keys struct {
	CA, PeerCA   *pipeline.Handle[pki.CA]
	Server, Peer *pipeline.Handle[secrets.Secret]
}

// MembersStatus is the observed state of the etcd members.
type MembersStatus struct{ settled bool }

// Settled reports whether every member is ready, and has the current keys.
func (r MembersStatus) Settled() bool { return r.settled }

// Members is the handler of the StatefulSet that runs a managed etcd.
func Members(
	roster *pipeline.Handle[Roster], volumes *pipeline.Handle[Volumes], priority *pipeline.Handle[Priority], keys Keys,
) pipeline.Resource[dataStore, MembersStatus] {
	var in memberInputs
	base := pipeline.Named(resourceMembers, roster, volumes, priority, keys.CA, keys.PeerCA, keys.Server, keys.Peer)
	return &pipeline.Object[dataStore, *appsv1.StatefulSet, MembersStatus]{
		Base: base.Raising(v1alpha1.ConditionUpdatePending),
		Gather: func(ctx context.Context, pass *pass) (err error) {
			in = memberInputs{roster: roster.Value(), volumes: volumes.Value(), priority: priority.Value(), keys: keys}
			if in.running, err = findStatefulSet(ctx, pass); err != nil {
				return err
			}
			in.ids, err = pod.IDsFor(ctx, pass, pass.Key("").Namespace)
			return err
		},
		Render: func(pass *pass) (*appsv1.StatefulSet, error) {
			desired := in.render(pass)
			return desired, postponeOperatorUpdate(pass, desired, in.running)
		},
		Observe: func(ctx context.Context, pass *pass, statefulSet *appsv1.StatefulSet) (MembersStatus, error) {
			reportPendingUpdate(pass, statefulSet)
			err := checkRollout(ctx, pass, statefulSet, roster.Value())
			return MembersStatus{settled: err == nil}, err
		},
		Gone: func(ctx context.Context, pass *pass) error { return pod.WaitUntilStopped(ctx, pass, resourceMembers) },
	}
}

// findStatefulSet returns nil if the DataStore has no StatefulSet.
func findStatefulSet(ctx context.Context, pass *pass) (*appsv1.StatefulSet, error) {
	statefulSet := &appsv1.StatefulSet{}
	found, err := pass.Find(ctx, pass.Key(""), statefulSet)
	if !found || !pass.Owns(resourceMembers, statefulSet) {
		return nil, err
	}
	return statefulSet, nil
}

// memberInputs is what the StatefulSet is rendered from, besides the DataStore's spec.
type memberInputs struct {
	roster   Roster
	volumes  Volumes
	priority Priority
	keys     Keys
	ids      pod.IDs
	// running is the StatefulSet as it is now, or nil.
	running *appsv1.StatefulSet
}

func (in memberInputs) render(pass *pass) *appsv1.StatefulSet {
	spec, keys := pass.Owner.Spec.Managed, in.keys
	files := pod.NewFiles("keys", "/etc/etcd")
	container := in.etcdContainer(namesOf(pass), spec, files)
	// A change of this checksum restarts the members. etcd rereads its own certificates for each connection, but reads its CA
	// bundles only when it starts. The signing CAs are included too, because only a new pod is known to have the certificates
	// that a rotation has issued.
	ca, peerCA := keys.CA.Value(), keys.PeerCA.Value()
	caChecksum := utilities.Checksum(ca.Bundle, ca.BridgedSigner().Certificate.Raw, peerCA.Bundle, peerCA.Certificate.Raw)

	podSpec := pod.Restricted(pass.Labels())
	podSpec.Containers = []corev1.Container{container}
	podSpec.Volumes = []corev1.Volume{files.Volume()}
	podSpec.Affinity = &corev1.Affinity{PodAntiAffinity: pod.ApartFromEachOther(pass.Labels())}
	podSpec.NodeSelector, podSpec.Tolerations = spec.NodeSelector, spec.Tolerations
	podSpec.PriorityClassName = in.priority.className
	if in.priority.missing && in.running != nil {
		// The StatefulSet would stop a member, and the API server would refuse the pod that replaces it.
		podSpec.PriorityClassName = in.running.Spec.Template.Spec.PriorityClassName
	}
	in.ids.ApplyTo(podSpec.SecurityContext)
	podSpec.SecurityContext.FSGroupChangePolicy = new(corev1.FSGroupChangeOnRootMismatch)
	claimSize := in.volumes.newClaimSize
	if in.running != nil {
		// A claim template can't change, so the handler volumes has the StatefulSet replaced.
		claimSize = claimSizeOf(in.running)
	}
	return &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{
		Replicas:            new(int32(in.roster.size())),
		ServiceName:         pass.Key(peersSuffix).Name,
		PodManagementPolicy: appsv1.ParallelPodManagement,
		Selector:            &metav1.LabelSelector{MatchLabels: pass.Labels()},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{
				Labels:      pass.Labels(),
				Annotations: map[string]string{v1alpha1.AnnotationContentChecksum: caChecksum},
			},
			Spec: podSpec,
		},
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: dataVolume},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				StorageClassName: spec.StorageClassName,
				Resources: corev1.VolumeResourceRequirements{
					Requests: corev1.ResourceList{corev1.ResourceStorage: claimSize},
				},
			},
		}},
	}}
}

func (in memberInputs) etcdContainer(names etcdNames, spec *v1alpha1.ManagedEtcd, files *pod.Files) corev1.Container {
	keys, quota := in.keys, quotaBytes(in.volumes.Size)
	server, peer := keys.Server.Value(), keys.Peer.Value()
	fromRoster := func(name, key string) corev1.EnvVar {
		return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: in.roster.configMap.Name}, Key: key,
		}}}
	}
	container := pod.Container("etcd", cmp.Or(spec.Image, v1alpha1.DefaultEtcdImage))
	container.Command = []string{"/usr/local/bin/etcd"}
	container.Args = []string{
		"--name=$(POD_NAME)",
		// etcd creates this subdirectory of the volume itself, and so gives it the file mode that it requires.
		"--data-dir=/var/lib/etcd/data",
		fmt.Sprintf("--listen-client-urls=https://0.0.0.0:%d", storeaccess.ClientPort),
		// With HTTP on a separate listener, a native gRPC server serves the client port. Only that warns clients before it stops.
		"--listen-client-http-urls=unix:///var/lib/etcd/http.sock",
		fmt.Sprintf("--listen-peer-urls=https://0.0.0.0:%d", peerPort),
		fmt.Sprintf("--listen-metrics-urls=http://0.0.0.0:%d", metricsPort),
		"--advertise-client-urls=" + names.memberURL("$(POD_NAME)", storeaccess.ClientPort),
		"--initial-advertise-peer-urls=" + names.memberURL("$(POD_NAME)", peerPort),
		"--client-cert-auth",
		"--trusted-ca-file=" + files.Add(keys.CA.Value().Secret, pki.KeyBundle, "ca.crt"),
		"--cert-file=" + files.Add(server, pki.TLSFiles.Certificate, "server.crt"),
		"--key-file=" + files.Add(server, pki.TLSFiles.Key, "server.key"),
		"--peer-client-cert-auth",
		"--peer-trusted-ca-file=" + files.Add(keys.PeerCA.Value().Secret, pki.KeyBundle, "peer-ca.crt"),
		"--peer-cert-file=" + files.Add(peer, pki.TLSFiles.Certificate, "peer.crt"),
		"--peer-key-file=" + files.Add(peer, pki.TLSFiles.Key, "peer.key"),
		// Verifying a peer's name needs a reverse DNS lookup, and adds nothing: only members have a certificate from the peer CA.
		"--peer-skip-client-san-verification",
		// The gateway would forward any caller's requests under the identity of the server's own certificate.
		"--enable-grpc-gateway=false",
		"--auto-compaction-mode=periodic",
		"--auto-compaction-retention=5m",
		fmt.Sprint(quotaFlag, quota),
		// Each API server has about 60 watches, and each notification wakes it. A watch needs one within the retention above.
		"--watch-progress-notify-interval=30s",
		// A member then tells gRPC's health checks that it doesn't serve while it is defragmented.
		"--feature-gates=StopGRPCServiceOnDefrag=true",
	}
	container.Env = []corev1.EnvVar{
		{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
		fromRoster("ETCD_INITIAL_CLUSTER", keyInitialCluster),
		fromRoster("ETCD_INITIAL_CLUSTER_STATE", keyInitialState),
	}
	container.Ports = []corev1.ContainerPort{
		pod.Port("client", storeaccess.ClientPort),
		pod.Port("peer", peerPort),
		pod.Port("metrics", metricsPort),
	}
	container.VolumeMounts = []corev1.VolumeMount{files.Mount(), {Name: dataVolume, MountPath: "/var/lib/etcd"}}
	container.Resources = ptr.Deref(spec.Resources, defaultResources(quota))
	container.StartupProbe = pod.Probe(corev1.URISchemeHTTP, metricsPort, "/livez", 1, 1800)
	container.LivenessProbe = pod.Probe(corev1.URISchemeHTTP, metricsPort, "/livez", 10, 30)
	container.ReadinessProbe = pod.Probe(corev1.URISchemeHTTP, metricsPort, "/readyz", 1, 5)
	return container
}

// defaultResources ask for memory in proportion to the quota, because etcd's index and the pages that it reads grow with its data.
func defaultResources(quota int64) corev1.ResourceRequirements {
	return pod.Requests("100m", fmt.Sprintf("%dMi", 256+(quota/10)>>20))
}

// checkRollout returns nil once every member is ready and up to date. Until then, its error says what the rollout waits for.
func checkRollout(ctx context.Context, pass *pass, statefulSet *appsv1.StatefulSet, roster Roster) error {
	status, size := statefulSet.Status, int32(roster.size())
	if status.ObservedGeneration == statefulSet.Generation && status.ReadyReplicas == size && status.UpdatedReplicas == size {
		return nil
	}
	// The handlers that need etcd can run as soon as one member is ready.
	// A StatefulSet that has just replaced another has not counted its pods yet.
	problem, anyReady := pipeline.Progress, status.ReadyReplicas > 0 || roster.servingCount() > 0
	if !anyReady {
		problem = pipeline.Wait
	}
	for _, claim := range roster.volumeClaims[:size] {
		if claim.Status.Phase == corev1.ClaimPending {
			return problem("VolumeNotBound", "PersistentVolumeClaim %s/%s is not bound: it needs a StorageClass that can provide %s",
				claim.Namespace, claim.Name, claim.Spec.Resources.Requests.Storage())
		}
	}
	pods, err := pod.List(ctx, pass, resourceMembers)
	if err != nil {
		return err
	}
	if failure := pod.StartupFailure(pods, pass.Now); failure != nil {
		if failure.Lasting && anyReady {
			problem = pipeline.StallAndContinue
		} else if failure.Lasting {
			problem = pipeline.Stall
		}
		return problem(failure.Reason, "%s", failure.Message)
	}
	return problem("MembersStarting", "%d of %d members are ready and up to date", min(status.ReadyReplicas, status.UpdatedReplicas), size)
}
