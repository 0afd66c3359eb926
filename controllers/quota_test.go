package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/storageproxy/limits"
	"tenon.dev/tenon/internal/utilities"
)

const mebibyte = 1 << 20

// limits returns what the tenant's storage proxies are told to allow in each of its DataStores.
func (o *owner) limits(ctx context.Context) []limits.Limits {
	GinkgoHelper()
	file := read(ctx, &corev1.ConfigMap{ObjectMeta: o.named(o.object.GetName() + "-" + limits.Resource)})
	return must(limits.Parse([]byte(file.Data[limits.FileName])))
}

func (o *owner) quotas(ctx context.Context) (mebibytes []int64) {
	GinkgoHelper()
	for _, schema := range o.limits(ctx) {
		mebibytes = append(mebibytes, schema.QuotaBytes/mebibyte)
	}
	return mebibytes
}

func tenantQuota(quota string) func(*v1alpha1.DataStoreSpec) {
	return func(spec *v1alpha1.DataStoreSpec) { spec.TenantQuota = new(resource.MustParse(quota)) }
}

var _ = Describe("A tenant's quota", func() {
	It("is its own, or else its DataStore's, or else an eighth of the capacity, and changes no pod", func(ctx context.Context) {
		w := newWorld(ctx)
		second := "second-" + utilities.RandomHex(5)
		w.add(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: second}, Spec: otherEtcd.Spec()})
		o := w.tenant(ctx, "demo", set("dataStoreOverrides", "[{resource: /events, dataStore: "+second+"}]")).settles(ctx)
		byDefault := limits.Limits{QuotaBytes: 256 * mebibyte, WriteBytesPerSecond: 256 * mebibyte / 600, CeilingBytes: 512 * mebibyte}
		Expect(o.limits(ctx)).To(Equal([]limits.Limits{byDefault, byDefault}))
		deployment := view{ctx, o}.deployment()

		w.editStore(ctx, tenantQuota("100Mi"))
		Expect(o.settles(ctx).quotas(ctx)).To(Equal([]int64{100, 256}))
		o.editTenant(ctx, set("storage.quota", "1Gi"))
		Expect(o.settles(ctx).quotas(ctx)).To(Equal([]int64{1024, 256}))
		Expect(o.limits(ctx)[0].WriteBytesPerSecond).To(Equal(byDefault.WriteBytesPerSecond))
		o.editTenant(ctx, set("storage.writeBytesPerSecond", "5Mi"))
		Expect(o.settles(ctx).limits(ctx)[0].WriteBytesPerSecond).To(BeEquivalentTo(5 * mebibyte))
		Expect(view{ctx, o}.deployment().Generation).To(Equal(deployment.Generation))
	})

	It("follows the size of a managed etcd", func(ctx context.Context) {
		w := newWorld(ctx).runPods()
		spec := v1alpha1.DataStoreSpec{Managed: &v1alpha1.ManagedEtcd{Replicas: 1, Size: new(resource.MustParse("1Gi"))}}
		w.store = w.add(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}, Spec: spec}).settles(ctx)
		Expect(read(ctx, w.store.object.(dataStore)).Status.Capacity.String()).To(Equal("409Mi"))
		Expect(w.tenant(ctx, "demo").settles(ctx).quotas(ctx)).To(Equal([]int64{51}))
	})
})
