package controllers_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/charttest"
)

func (m *fleetMember) setValues(ctx context.Context, values v1alpha1.Values) {
	GinkgoHelper()
	edit(ctx, m.object.(member), func(m member) { m.Spec.Values = values })
}

var _ = Describe("A Work's values", func() {
	It("are put in only if the Work has them, and a member's own win", func(ctx context.Context) {
		const tricky = "\"}\n---\nkind: Secret ${zone}"
		f := newFleet(ctx, "a", "a")
		f.members[1].setValues(ctx, v1alpha1.Values{"zone": tricky})
		w := f.work(ctx, "app", v1alpha1.WorkSpec{Manifests: manifestsOf(settingsManifest("in ${zone}"))})
		f.round(ctx)
		Expect(f.having(ctx, "in ${zone}")).To(HaveLen(2))

		w.editWork(ctx, func(spec *v1alpha1.WorkSpec) { spec.Values = v1alpha1.Values{"zone": "north"} })
		f.round(ctx)
		Expect(f.having(ctx, "in north")).To(ConsistOf("m0"))
		Expect(f.members[1].settings(ctx, "settings")).To(Equal(map[string]string{"value": "in " + tricky}))

		f.members[1].setValues(ctx, nil)
		f.round(ctx)
		Expect(f.having(ctx, "in north")).To(HaveLen(2))
	})

	It("change nothing on any member while one member lacks a value for a new version", func(ctx context.Context) {
		f := newFleet(ctx, "a", "a")
		f.members[0].setValues(ctx, v1alpha1.Values{"zone": "north"})
		w := f.work(ctx, "app", v1alpha1.WorkSpec{Manifests: manifestsOf(settingsManifest("1")), Values: v1alpha1.Values{}})
		f.round(ctx)
		w.setManifests(ctx, settingsManifest("${zone}"))
		f.round(ctx)
		Expect(w.stalls(ctx, "ValueMissing")).To(HavePrefix("spec.manifests[0] has ${zone}, for which member m1 has no value"))
		Expect(f.having(ctx, "1")).To(HaveLen(2))

		By("not keeping a version that is out from a new member, because another new member lacks the value")
		f.members[1].setValues(ctx, v1alpha1.Values{"zone": "north"})
		f.round(ctx)
		f.join(ctx, f.namespace, "a")
		f.join(ctx, f.namespace, "a").setValues(ctx, v1alpha1.Values{"zone": "north"})
		f.round(ctx)
		Expect(w.stalls(ctx, "ValueMissing")).To(ContainSubstring("member m2"))
		Expect(f.having(ctx, "north")).To(ConsistOf("m0", "m1", "m3"))
		w.setManifests(ctx, settingsManifest("in ${zone}"))
		f.round(ctx)
		Expect(f.having(ctx, "in north")).To(ConsistOf("m0", "m1", "m3"), "nor should that member hold up a correction")
	})
})

var _ = Describe("A Work's chart", func() {
	var (
		f        *fleetFixture
		registry *charttest.Registry
		w        *owner
	)
	setHelm := func(ctx context.Context, version, values string) {
		GinkgoHelper()
		w.editWork(ctx, func(spec *v1alpha1.WorkSpec) {
			spec.Helm.Version, spec.Helm.Values = version, &runtime.RawExtension{Raw: []byte(values)}
		})
		f.round(ctx)
	}
	BeforeEach(func(ctx context.Context) {
		f, registry = newFleet(ctx, "a"), charttest.StartRegistry("127.0.0.1")
		registry.Push("1.0.0", charttest.Shop().Archive("1.0.0"))
		registry.Push("1.1.0", charttest.Shop().Archive("1.1.0"))
		login := create(ctx, &corev1.Secret{ObjectMeta: f.named("registry"), Data: registry.PullSecret()})
		w = f.work(ctx, "app", v1alpha1.WorkSpec{
			Helm:   &v1alpha1.HelmChart{Chart: registry.Chart(), Version: "1.0.0", PullSecretRef: &v1alpha1.LocalSecret{Name: login.Name}},
			Values: v1alpha1.Values{"greeting": "hi"},
		})
	})

	It("changes nothing while it can't be pulled or doesn't render, and is tried again only after a while", func(ctx context.Context) {
		setHelm(ctx, "1.0.0", `{"greeting": "${greeting}"}`)
		installed := f.members[0].settings(ctx, "app-settings")
		Expect(installed).To(And(HaveKeyWithValue("greeting", "hi"), HaveKeyWithValue("namespace", f.members[0].home)))
		Expect(w.workStatus(ctx).SkippedHooks).To(ConsistOf("ConfigMap app-farewell [pre-delete]"))
		Expect(f.members[0].settings(ctx, "app-farewell")).To(BeNil())

		setHelm(ctx, "2.0.0", `{}`)
		asked := registry.Requests.Load()
		Expect(w.stalls(ctx, "ChartUnavailable")).To(MatchRegexp("^pulling version 2.0.0 of oci://.*no such version"))
		Expect(registry.Requests.Load()).To(Equal(asked))

		registry.Push("2.0.0", charttest.Files{"templates/bad.yaml": `{{ fail "choose a domain" }}`}.Archive("2.0.0"))
		f.advance(2 * time.Minute)
		f.round(ctx)
		Expect(w.stalls(ctx, "ChartInvalid")).To(MatchRegexp("doesn't render for member m0: .*bad.yaml.*choose a domain"))

		f.members[0].setValues(ctx, v1alpha1.Values{"greeting": "hi\n  admin: 'yes'"})
		setHelm(ctx, "1.1.0", `{"greeting": "${greeting}"}`)
		Expect(w.stalls(ctx, "ChartInvalid")).To(ContainSubstring("would add or remove a key"))
		Expect(f.members[0].settings(ctx, "app-settings")).To(Equal(installed))

		By("pulling a tag that has moved only when asked to")
		setHelm(ctx, "2.0.0", `{}`)
		registry.Push("2.0.0", charttest.Shop().Archive("2.0.0"))
		w.stalls(ctx, "ChartInvalid")
		w.force(ctx)
		f.round(ctx)
		Expect(f.members[0].settings(ctx, "app-settings")).To(HaveKeyWithValue("chart", "2.0.0"))
	})

	It("gives no two members the same generated password, and keeps it through upgrades", func(ctx context.Context) {
		other := f.join(ctx, f.namespace, "a")
		other.offline = true // It only has its order stored, because its objects would land in the first member's namespace.
		w.editWork(ctx, func(spec *v1alpha1.WorkSpec) { spec.TargetNamespace = f.members[0].home })
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.members[0].home, Name: "app-password"}}
		setHelm(ctx, "1.0.0", `{}`)
		Expect(other.order(ctx).Bundle).To(Equal(f.members[0].order(ctx).Bundle), "a repeatable chart should be rendered once")

		setHelm(ctx, "1.0.0", `{"generatePassword": true}`)
		password, first := read(ctx, secret).Data["password"], f.members[0].order(ctx).Bundle
		Expect(password).To(HaveLen(24))
		Expect(other.order(ctx).Bundle).NotTo(Equal(first))

		By("rendering nothing again after a restart, an upgrade of Kubernetes and the loss of the registry")
		registry.Close()
		f.restart()
		f.members[0].report.Facts.Version = "v1.35.0"
		f.round(ctx)
		f.round(ctx)
		Expect(f.members[0].order(ctx).Bundle).To(Equal(first))

		setHelm(ctx, "1.0.0", `{"generatePassword": true, "greeting": "changed"}`)
		Expect(f.members[0].settings(ctx, "app-settings")).To(And(
			HaveKeyWithValue("greeting", "changed"), HaveKeyWithValue("kubernetes", "v1.35.0")))
		Expect(read(ctx, secret).Data["password"]).To(Equal(password))

		By("leaving none of its Secrets on the hub")
		other.offline = false
		remove(ctx, w.object)
		f.round(ctx)
		Expect(exists(ctx, w.object)).To(BeFalse())
		Expect(w.secrets(ctx)).To(BeEmpty())
	})
})
