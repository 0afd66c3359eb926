package controllers_test

import (
	"context"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
)

const apiServerArgs = inDeployment + "extraArgs.apiServer"

var _ = Describe("A user's flags", func() {
	It("leave no trace of earlier edits", func(ctx context.Context) {
		w := newWorld(ctx)
		args := func(o *owner) []string {
			own := func(flag string) bool {
				return strings.HasPrefix(flag, "--advertise-address=") || strings.HasPrefix(flag, "--etcd-prefix=")
			}
			return slices.DeleteFunc(argsOf(apiServer)(view{ctx, o.settles(ctx)}), own)
		}
		edited := w.tenant(ctx, "edited")
		for _, flags := range []string{`["--v=1", "--profiling=true"]`, `["--authorization-config=/a"]`, "[]"} {
			edited.editTenant(ctx, set(apiServerArgs, flags))
			edited.settles(ctx)
		}
		final := set(apiServerArgs, `["--tls-sni-cert-key=a,b", "--v=2", "--tls-sni-cert-key=c,d"]`)
		edited.editTenant(ctx, final)
		Expect(args(edited)).To(Equal(args(w.tenant(ctx, "fresh", final))))
	})

	It("drop ours that the API server won't take along with them", func(ctx context.Context) {
		o := newWorld(ctx).tenant(ctx, "demo",
			set(apiServerArgs, `["--authorization-config=/a", "--disable-admission-plugins=AlwaysPullImages"]`),
			set("kubernetes.admissionControllers", "[AlwaysPullImages]")).settles(ctx)
		Expect(argsOf(apiServer)(view{ctx, o})).To(And(
			ContainElements("--authorization-config=/a", "--enable-admission-plugins=NodeRestriction"),
			Not(ContainElement(HavePrefix("--authorization-mode"))),
		))
	})
})

var _ = Describe("A tenant with every option", Ordered, ContinueOnFailure, func() {
	var o *owner
	BeforeAll(func(ctx context.Context) { o = equippedTenant.settled(ctx) })
	generation := func(ctx context.Context) int64 { return view{ctx, o}.deployment().Generation }

	// setForSpec sets a field, and restores the tenant's spec when the Ginkgo spec ends.
	setForSpec := func(ctx context.Context, path, value string) {
		spec := read(ctx, o.object.(tenant)).Spec.DeepCopy()
		DeferCleanup(func(ctx context.Context) {
			o.editTenant(ctx, func(t tenant) { t.Spec = *spec })
			o.settles(ctx)
		})
		o.editTenant(ctx, set(path, value))
	}

	It("stalls on a Deployment that the API server refuses, names the field, and keeps its pods", func(ctx context.Context) {
		before := generation(ctx)
		setForSpec(ctx, inDeployment+"nodeSelector", `{"not a key": a}`)
		Expect(o.stallsOnInvalidWrite(ctx, "Invalid")).To(ContainSubstring("spec.controlPlane.deployment"))
		Expect(generation(ctx)).To(Equal(before))
	})

	DescribeTable("stalls on what can't work, names the field, and keeps its pods",
		func(ctx context.Context, path, value, reason string) {
			before := generation(ctx)
			setForSpec(ctx, path, value)
			Expect(o.stalls(ctx, reason)).To(ContainSubstring("spec." + path))
			Expect(generation(ctx)).To(Equal(before))
		},
		EntryDescription("%s: %s (%s)"),
		Entry(nil, apiServerArgs, `["--etcd-prefix=/other"]`, "FlagRefused"),
		Entry(nil, apiServerArgs, `["--secure_port=1"]`, "FlagRefused"),
		Entry(nil, apiServerArgs, `["--anonymous-auth=false"]`, "FlagRefused"),
		Entry(nil, apiServerArgs, `["--audit-policy-file=/a"]`, "FlagRefused"),
		Entry(nil, apiServerArgs, `["--oidc-client-id=a"]`, "FlagRefused"),
		Entry(nil, apiServerArgs, `["--egress-selector-config-file=/a"]`, "FlagRefused"),
		Entry(nil, inDeployment+"extraArgs.controllerManager", `["--cluster-signing-key-file=/a"]`, "FlagRefused"),
		Entry(nil, inDeployment+"extraArgs.scheduler", `["--bind-address=127.0.0.1"]`, "FlagRefused"),
		Entry(nil, "addons.konnectivity.server.extraArgs", `["--mode=http-connect"]`, "FlagRefused"),
		Entry(nil, inDeployment+"additionalContainers", "[{name: kube-scheduler, image: a}]", "NameTaken"),
		Entry(nil, inDeployment+"additionalContainers", "[{name: tenon-storage-proxy, image: a}]", "NameTaken"),
		Entry(nil, inDeployment+"additionalVolumeMounts.scheduler", "[{name: own, mountPath: /tenon-bin}]", "NameTaken"),
		Entry(nil, inDeployment+"additionalVolumes", "[{name: konnectivity-socket}]", "NameTaken"),
		Entry(nil, inDeployment+"additionalVolumeMounts.scheduler", "[{name: own, mountPath: /etc/kubernetes/pki/own}]", "NameTaken"),
		Entry(nil, "kubernetes.audit", "{configMapName: absent}", "ConfigInvalid"),
		Entry(nil, "kubernetes.authentication", "{key: absent}", "ConfigInvalid"),
	)

	DescribeTable("rolls once for a changed ConfigMap, and not for a bad one",
		func(ctx context.Context, name, changed string, bad ...string) {
			write := func(content string) {
				edit(ctx, &corev1.ConfigMap{ObjectMeta: o.named(name)}, func(c *corev1.ConfigMap) { c.Data["file"] = content })
			}
			before := generation(ctx)
			write(changed)
			o.settles(ctx)
			for _, content := range bad {
				write(content)
				Expect(o.stalls(ctx, "ConfigInvalid")).To(ContainSubstring("spec.kubernetes." + name))
				Expect(mountedFile(name + ".yaml")(view{ctx, o})).To(Equal(changed))
			}
			write(changed)
			o.settles(ctx)
			Expect(generation(ctx)).To(Equal(before + 1))
		},
		Entry("of audit", "audit", strings.Replace(auditPolicy, "None", "Metadata", 1),
			"", strings.Replace(auditPolicy, "None", "All", 1), authentication),
		Entry("of authentication", "authentication", authentication+"\n",
			"", strings.Replace(authentication, "true", "false", 1), auditPolicy),
	)

	It("is scaled with no new template", func(ctx context.Context) {
		template := o.template(ctx)
		o.editTenant(ctx, replicas(3))
		o.reaches(ctx, "PodsStarting")
		Expect(o.template(ctx)).To(Equal(template))
	})

	It("loses each option's objects when that is switched off", func(ctx context.Context) {
		o.editTenant(ctx, func(t tenant) {
			t.Spec.Addons, t.Spec.ControlPlane = v1alpha1.Addons{}, v1alpha1.ControlPlaneSpec{}
			t.Spec.Kubernetes.Audit, t.Spec.Kubernetes.Authentication = nil, nil
			t.Spec.Certificates.MetricsClient = false
			replicas(0)(t)
		})
		plain := sleepingTenant.settled(ctx)
		Expect(sortedKeys(versionsOf(o.settles(ctx).children(ctx)))).To(Equal(sortedKeys(versionsOf(plain.children(ctx)))))
	})
})
