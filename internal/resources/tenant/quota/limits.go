package quota

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/storageproxy/limits"
)

// noQuota is in the file for a tenant that has no quota yet. It is more than any datastore holds.
const noQuota = 1 << 50

// Limits is the handler of the ConfigMap from which the tenant's storage proxies read their limits.
// The pods' checksum leaves it out, so a new limit replaces no pod.
func Limits(shares *pipeline.Handle[[]Share]) pipeline.Resource[tenant, pipeline.None] {
	return &pipeline.Object[tenant, *corev1.ConfigMap, pipeline.None]{
		Base:   pipeline.Named(limits.Resource, shares),
		Suffix: limits.Resource,
		Render: func(*pass) (*corev1.ConfigMap, error) {
			var schemas []limits.Limits
			for _, share := range shares.Value() {
				schemas = append(schemas, limits.Limits{
					QuotaBytes: cmp.Or(share.quota, noQuota), WriteBytesPerSecond: share.writeRate, CeilingBytes: share.ceiling,
				})
			}
			return &corev1.ConfigMap{Data: map[string]string{limits.FileName: limits.Encode(schemas)}}, nil
		},
	}
}
