//go:build e2e

package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/internal/resources/clusterapi"
	"tenon.dev/tenon/internal/testing/rig"
)

const (
	workerFinalizer = "infrastructure.cluster.x-k8s.io/worker"
	// workerAnnotation holds the name of a SandboxMachine's worker, once that has joined.
	workerAnnotation = "infrastructure.cluster.x-k8s.io/worker"
	provisioned      = `{"status": {"initialization": {"provisioned": true}}}`
)

func infrastructureObject(kind string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("infrastructure.cluster.x-k8s.io/v1")
	object.SetKind(kind)
	return object
}

// installInfrastructureProvider runs a provider whose machines are workers of the sandbox, until the suite ends.
func installInfrastructureProvider(ctx context.Context) {
	GinkgoHelper()
	rig.Kubectl(ctx, "apply", "--filename", "testdata/infrastructure-crds.yaml")
	rig.WaitForCRDs(ctx)
	config := rig.Must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	mgr := rig.Must(manager.New(config, manager.Options{Metrics: server.Options{BindAddress: "0"}}))
	machines := &machineProvider{folder: GinkgoT().TempDir()}
	for kind, work := range map[string]func(context.Context, *unstructured.Unstructured) (reconcile.Result, error){
		//nolint:unparam // Both kinds share one signature.
		"SandboxCluster": func(ctx context.Context, object *unstructured.Unstructured) (reconcile.Result, error) {
			return reconcile.Result{}, management.Status().Patch(ctx, object, mergePatch(provisioned))
		},
		"SandboxMachine": machines.reconcile,
	} {
		Expect(builder.ControllerManagedBy(mgr).For(infrastructureObject(kind)).WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
			Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
				object := infrastructureObject(kind)
				if err := management.Get(ctx, request.NamespacedName, object); err != nil {
					return reconcile.Result{}, client.IgnoreNotFound(err)
				}
				return work(ctx, object)
			}))).To(Succeed())
	}
	running, stop := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(running) }()
	DeferCleanup(func() {
		stop()
		Eventually(stopped).Should(Receive(Succeed()))
	})
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// machineProvider starts a worker for each SandboxMachine, and joins it with what the kubeadm bootstrap provider has written.
type machineProvider struct {
	// folder holds the files that `tenon sandbox join` reads.
	folder string
	// failed has the names of the Machines whose join has failed.
	failed sync.Map
}

func (p *machineProvider) reconcile(ctx context.Context, object *unstructured.Unstructured) (done reconcile.Result, err error) {
	worker := object.GetAnnotations()[workerAnnotation]
	if object.GetDeletionTimestamp() != nil {
		if worker != "" {
			_, err = rig.Run(ctx, "", "tenon", "sandbox", "leave", worker)
		}
		return done, errors.Join(err, management.Patch(ctx, object, mergePatch(`{"metadata": {"finalizers": null}}`)))
	}
	machine, later := &clusterv1.Machine{}, reconcile.Result{RequeueAfter: 500 * time.Millisecond}
	owner := metav1.GetControllerOf(object)
	if owner == nil || owner.Kind != "Machine" {
		return later, nil
	}
	if err := management.Get(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: owner.Name}, machine); err != nil {
		return done, err
	}
	if machine.Spec.Bootstrap.DataSecretName == nil {
		return later, nil
	}
	if _, failed := p.failed.Load(machine.Name); failed {
		return done, nil
	}
	if worker == "" {
		if worker, err = p.join(ctx, machine); err != nil {
			// A second try would hide the failure, and start another worker.
			p.failed.Store(machine.Name, err)
			return done, reconcile.TerminalError(err)
		}
		const joined = `{"metadata": {"finalizers": [%q], "annotations": {%q: %q}}, "spec": {"providerID": "sandbox://%[3]s"}}`
		return done, management.Patch(ctx, object, mergePatch(joined, workerFinalizer, workerAnnotation, worker))
	}
	if _, found := object.Object["status"]; found {
		return done, nil
	}
	if err := setProviderID(ctx, machine, worker); err != nil {
		return done, err
	}
	return done, management.Status().Patch(ctx, object, mergePatch(provisioned))
}

// join takes the place of cloud-init, whose only work here is to write kubeadm's configuration and run `kubeadm join`.
func (p *machineProvider) join(ctx context.Context, machine *clusterv1.Machine) (worker string, _ error) {
	data, key := &corev1.Secret{}, client.ObjectKey{Namespace: machine.Namespace, Name: *machine.Spec.Bootstrap.DataSecretName}
	if err := management.Get(ctx, key, data); err != nil {
		return "", err
	}
	var cloudConfig struct {
		Files []struct{ Path, Content string } `json:"write_files"`
	}
	if err := yaml.Unmarshal(data.Data["value"], &cloudConfig); err != nil {
		return "", err
	}
	for _, file := range cloudConfig.Files {
		if filepath.Base(file.Path) != "kubeadm-join-config.yaml" {
			continue
		}
		path := filepath.Join(p.folder, machine.Name)
		if err := os.WriteFile(path, []byte(file.Content), 0o600); err != nil {
			return "", err
		}
		return rig.Run(ctx, "", "tenon", "sandbox", "join", clusterapi.TenantName(machine.Spec.ClusterName),
			"--namespace", machine.Namespace, "--kubernetes", machine.Spec.Version, "--kubeadm-config", path)
	}
	return "", fmt.Errorf("the bootstrap data of Machine %s has no configuration for kubeadm", machine.Name)
}

// setProviderID does the work of a cloud controller manager. Cluster API finds a Machine's Node by this ID.
func setProviderID(ctx context.Context, machine *clusterv1.Machine, worker string) error {
	workload, err := workloadClient(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: machine.Spec.ClusterName})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"spec": {"providerID": "sandbox://%s"}}`, worker)
	_, err = workload.CoreV1().Nodes().Patch(ctx, worker, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// workloadClient logs in to a Cluster with the kubeconfig that its control plane has published.
func workloadClient(ctx context.Context, cluster client.ObjectKey) (kubernetes.Interface, error) {
	secret := &corev1.Secret{}
	if err := management.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Name + "-kubeconfig"}, secret); err != nil {
		return nil, err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["value"])
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}
