//go:build e2e

package rig

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
)

// NewPool creates a TenantPool whose tenants have one replica. It doesn't wait until the pool is full.
func (c *Cluster) NewPool(ctx context.Context, namespace string, size, limit int32) *v1alpha1.TenantPool {
	GinkgoHelper()
	pool := &v1alpha1.TenantPool{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "ci"},
		Spec:       v1alpha1.TenantPoolSpec{Size: size, Max: limit},
	}
	pool.Spec.Template.Raw = fmt.Appendf(nil, `{"kubernetes": {"version": %q}, "controlPlane": {"deployment": {"replicas": 1}}}`, c.Version)
	Expect(c.Create(ctx, pool)).To(Succeed())
	return pool
}
