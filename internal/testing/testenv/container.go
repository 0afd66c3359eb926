package testenv

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/storageproxy"
)

// container is a workload's main container, run as a local process.
type container struct {
	workload
	// process is nil if the container isn't run, and only its Pod objects exist.
	process *process
	// storageProxy is nil unless the container is an API server.
	storageProxy *storageproxy.Proxy
	// ports maps the name and the number of each container port to the loopback port that replaces it.
	ports map[string]string
}

// mainContainer returns a pod's first container, other than the storage proxy.
func (w workload) mainContainer() corev1.Container {
	containers := w.template.Spec.Containers
	return containers[slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name != storageproxy.Name })]
}

// run starts a workload's main container. In its arguments, only paths, ports and the listen address are changed.
func (p *Pods) run(ctx context.Context, w workload) *container {
	spec, c := w.mainContainer(), &container{workload: w, ports: map[string]string{}}
	if spec.Command[0] == "/tenon" {
		return c // Containers that run Tenon itself are covered by the end-to-end tests.
	}
	var rewrites, env, args []string
	for _, port := range spec.Ports {
		number, local := fmt.Sprint(port.ContainerPort), FreePort(loopbackHost)
		c.ports[port.Name], c.ports[number] = local, local
		rewrites = append(rewrites, "0.0.0.0:"+number, loopback(local), "--secure-port="+number, "--secure-port="+local)
	}
	rewrites = append(rewrites, p.mountsOf(w, spec)...)
	for _, variable := range spec.Env {
		value := p.valueOf(ctx, w, variable)
		env, rewrites = append(env, variable.Name+"="+value), append(rewrites, "$("+variable.Name+")", value)
	}
	for _, arg := range spec.Args {
		args = append(args, strings.NewReplacer(rewrites...).Replace(arg))
	}

	name := path.Base(spec.Command[len(spec.Command)-1])
	if name == "etcd" {
		env = append(env, fastEtcdEnv...)
	} else {
		args, env = append(args, "--bind-address=127.0.0.1"), append(env, lazyGarbageCollection)
	}
	// The readiness probe of an API server goes through the storage proxy, but the liveness probe names the program's own port.
	own := cmp.Or(spec.LivenessProbe, spec.ReadinessProbe).HTTPGet
	url := strings.ToLower(string(own.Scheme)) + "://" + loopback(c.ports[own.Port.String()]) + spec.ReadinessProbe.HTTPGet.Path
	c.storageProxy = p.startStorageProxy(w)
	c.process = start(ctx, program(ctx, name), args, env, url)
	return c
}

// startStorageProxy runs the storage proxy of a control plane's pod, inside the test's own process.
func (p *Pods) startStorageProxy(w workload) *storageproxy.Proxy {
	for _, spec := range w.template.Spec.Containers {
		if spec.Name != storageproxy.Name {
			continue
		}
		var args []string
		for _, arg := range spec.Args {
			args = append(args, strings.NewReplacer(p.mountsOf(w, spec)...).Replace(arg))
		}
		config := Must(storageproxy.ParseArgs(args))
		config.ProbeAddress = ""
		return StartStorageProxy(config)
	}
	return nil
}

// StartStorageProxy runs a storage proxy inside the test's own process, until the calling Ginkgo node is cleaned up.
func StartStorageProxy(config storageproxy.Config) *storageproxy.Proxy {
	GinkgoHelper()
	proxy := Must(storageproxy.Start(config, slog.New(slog.NewTextHandler(GinkgoWriter, nil))))
	DeferCleanup(proxy.Stop)
	return proxy
}

func (p *Pods) valueOf(ctx context.Context, w workload, variable corev1.EnvVar) string {
	from := variable.ValueFrom
	switch {
	case from == nil:
		return variable.Value
	case from.ConfigMapKeyRef != nil:
		var source corev1.ConfigMap
		Expect(p.Client.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: from.ConfigMapKeyRef.Name}, &source)).To(Succeed())
		Expect(source.Data).To(HaveKey(from.ConfigMapKeyRef.Key))
		return source.Data[from.ConfigMapKeyRef.Key]
	}
	Expect(from).To(HaveField("FieldRef.FieldPath", "metadata.name"), "no other source of %s is played", variable.Name)
	return w.pod(0)
}

func (p *Pods) volume(w workload, name string) string {
	key := w.name + "/" + name
	if _, err := os.Stat(p.volumes[key]); err != nil {
		p.volumes[key] = GinkgoT().TempDir()
	}
	return p.volumes[key]
}

// project updates the files of a workload's projected volumes. As with a kubelet, a file keeps its content when its
// source is deleted.
func (p *Pods) project(ctx context.Context, w workload) {
	var list corev1.SecretList
	Expect(p.Client.List(ctx, &list, client.InNamespace(p.Namespace))).To(Succeed())
	secrets := map[string]corev1.Secret{}
	for _, secret := range list.Items {
		secrets[secret.Name] = secret
	}
	for _, volume := range w.template.Spec.Volumes {
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil {
				p.projectConfigMap(ctx, w, volume.Name, source.ConfigMap)
				continue
			}
			Expect(source.Secret).NotTo(BeNil(), "only Secrets and ConfigMaps are projected into %s", volume.Name)
			for _, item := range source.Secret.Items {
				if content, found := secrets[source.Secret.Name].Data[item.Key]; found {
					writeFile(p.volume(w, volume.Name), item.Path, content)
				}
			}
		}
	}
}

// projectConfigMap writes a ConfigMap's files. It rewrites the mount paths inside them, as run does in arguments, so
// that the process never opens the host's own files at those paths.
func (p *Pods) projectConfigMap(ctx context.Context, w workload, volume string, source *corev1.ConfigMapProjection) {
	var configMap corev1.ConfigMap
	Expect(client.IgnoreNotFound(p.Client.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: source.Name}, &configMap))).To(Succeed())
	paths := strings.NewReplacer(p.mountsOf(w, w.mainContainer())...)
	for _, item := range source.Items {
		if content, found := configMap.Data[item.Key]; found {
			writeFile(p.volume(w, volume), item.Path, []byte(paths.Replace(content)))
		}
	}
}

// mountsOf returns pairs for strings.NewReplacer: each mount path of a container, and the directory that replaces it.
func (p *Pods) mountsOf(w workload, container corev1.Container) (pairs []string) {
	for _, mount := range container.VolumeMounts {
		pairs = append(pairs, mount.MountPath, p.volume(w, mount.Name))
	}
	return pairs
}

// route does the job of kube-proxy and DNS: it routes each Service that selects the pod to the container's process.
func (p *Pods) route(ctx context.Context, c *container) {
	var services corev1.ServiceList
	Expect(p.Client.List(ctx, &services, client.InNamespace(p.Namespace))).To(Succeed())
	for _, service := range services.Items {
		if len(service.Spec.Selector) == 0 || !labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(c.template.Labels)) {
			continue
		}
		name := service.Name + "." + p.Namespace + ".svc"
		hosts := []string{name, service.Spec.ClusterIP}
		if service.Spec.ClusterIP == corev1.ClusterIPNone {
			hosts[1] = c.pod(0) + "." + name
		}
		for _, port := range service.Spec.Ports {
			local, served := c.ports[port.TargetPort.String()]
			if !served {
				continue
			}
			for _, host := range hosts {
				p.Network.Route(fmt.Sprintf("%s:%d", host, port.Port), loopback(local))
			}
		}
	}
}
