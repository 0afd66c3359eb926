package v1alpha1

// RetainOnDeletion sets the deletion policy that keeps the tenant's data and keys.
func (t *TenantControlPlane) RetainOnDeletion() { t.Spec.DeletionPolicy = DeletionPolicyRetain }

// RetainOnDeletion sets the deletion policy that keeps the member's tenant, and everything that the hub created on the
// member.
func (m *MemberCluster) RetainOnDeletion() { m.Spec.DeletionPolicy = RemovalOrphan }

// RetainOnDeletion sets the deletion policy that keeps the Work's objects on its member clusters.
func (w *Work) RetainOnDeletion() { w.Spec.DeletionPolicy = RemovalOrphan }

// RetainOnDeletion sets the deletion policy that keeps the ClusterWork's objects on its member clusters.
func (w *ClusterWork) RetainOnDeletion() { w.Spec.DeletionPolicy = RemovalOrphan }
