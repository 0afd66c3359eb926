package controllers_test

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// A field is a path under spec, a value for it in YAML, and the effect that this must have.
type field struct {
	path, value string
	check       func(view)
}

// gives returns a field whose check is that the result of observe matches want.
func gives[T any](path, value string, observe func(view) T, want OmegaMatcher) field {
	return field{path, value, func(s view) { Expect(observe(s)).To(want) }}
}

// isCopied returns a field whose check is that observe finds the value unchanged, apart from the API server's defaults.
func isCopied[T any](path, value string, observe func(view) T) field {
	return field{path, value, func(s view) {
		var want T
		Expect(yaml.UnmarshalStrict([]byte(value), &want)).To(Succeed())
		Expect(observe(s)).To(Satisfy(func(found T) bool { return equality.Semantic.DeepDerivative(want, found) }), "want %s", value)
	}}
}

// A showcase is one tenant that sets many fields, with a check for each.
// There are several showcases because some fields exclude or override others.
type showcase struct {
	name   string
	atRest string
	// prepare makes what the fields need, and returns the rest of the spec.
	prepare func(context.Context, *world) func(tenant)
	fields  []field
}

func showcases() []showcase {
	return []showcase{
		podShowcase(),
		inTenantShowcase(),
		balancerShowcase(),
		gatewayShowcase(),
		registrationShowcase(),
		otherHubShowcase(),
		sqlShowcase(),
		overrideShowcase(),
		selectorShowcase(),
	}
}

var _ = Describe("Each field has its effect", func() {
	for _, c := range showcases() {
		Context(c.name, Ordered, ContinueOnFailure, func() {
			var o *owner
			BeforeAll(func(ctx context.Context) {
				w := newWorld(ctx)
				changes := []func(tenant){c.prepare(ctx, w)}
				for _, f := range c.fields {
					changes = append(changes, set(f.path, f.value))
				}
				o = w.tenant(ctx, "demo", changes...).resting(c.atRest).settles(ctx)
			})
			It("and none looks like drift", func(ctx context.Context) { staysStill(ctx, o) })
			for _, f := range c.fields {
				It(f.path, func(ctx context.Context) { f.check(view{ctx, o}) })
			}
		})
	}
})

// view reads the objects of a settled tenant, with the context of one spec.
type view struct {
	ctx context.Context
	o   *owner
}

func (s view) api() client.Client { return s.o.admin(s.ctx) }

func (s view) deployment() *appsv1.Deployment {
	return read(s.ctx, &appsv1.Deployment{ObjectMeta: s.o.named(s.o.object.GetName())})
}

func (s view) pod() corev1.PodSpec { return s.deployment().Spec.Template.Spec }

func (s view) service() *corev1.Service { return s.o.service(s.ctx) }

func (s view) container(name string) corev1.Container {
	GinkgoHelper()
	pod := s.pod()
	containers := slices.Concat(pod.InitContainers, pod.Containers)
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })
	Expect(i).NotTo(Equal(-1), "there is no container %s", name)
	return containers[i]
}

const (
	apiServer          = "kube-apiserver"
	controllerManager  = "kube-controller-manager"
	scheduler          = "kube-scheduler"
	konnectivityServer = "konnectivity-server"
)

func argsOf(name string) func(view) []string {
	return func(s view) []string { return s.container(name).Args }
}

func imageOf(name string) func(view) string {
	return func(s view) string { return s.container(name).Image }
}

// metadataFields returns the labels and annotations fields of the additional metadata at this path.
func metadataFields[T interface {
	GetLabels() map[string]string
	GetAnnotations() map[string]string
}](path string, object func(view) T) []field {
	return []field{
		isCopied(path+".labels", "{label: "+path+"}", func(s view) map[string]string { return object(s).GetLabels() }),
		isCopied(path+".annotations", "{annotation: "+path+"}", func(s view) map[string]string { return object(s).GetAnnotations() }),
	}
}
