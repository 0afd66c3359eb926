package pools

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenantclaim"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/sealing"
)

// KeySealed is the key of the sealed kubeconfig in a claim's Secret.
const KeySealed = "sealed"

const reasonKeyInvalid = "KeyInvalid"

// CheckKey returns the handler that keeps a claim from taking a tenant whose kubeconfig it could never be given.
func CheckKey() pipeline.Resource[tenantClaim, pipeline.None] {
	return &pipeline.Lookup[tenantClaim, pipeline.None]{
		Base: pipeline.Named("public-key"),
		Read: func(_ context.Context, pass *claimPass) (none pipeline.None, _ error) {
			if _, err := sealing.Seal(pass.Owner.Spec.PublicKey, tenantclaim.KubeconfigPurpose, nil); err != nil {
				return none, pipeline.Stall(reasonKeyInvalid, "spec.publicKey holds no usable X25519 key: delete this claim")
			}
			return none, nil
		},
	}
}

// SealedKubeconfig returns the handler that encrypts the tenant's admin kubeconfig for the claim's key.
// Any job can read any claim, and the encryption is what keeps it out of the other jobs' tenants.
func SealedKubeconfig(claimed *pipeline.Handle[tenant]) pipeline.Resource[tenantClaim, secrets.Secret] {
	var kubeconfig []byte
	return &secrets.Credential[tenantClaim]{
		Base: pipeline.Named("sealed-kubeconfig", claimed),
		Gather: func(ctx context.Context, pass *claimPass) error {
			tenant := client.ObjectKeyFromObject(claimed.Value())
			admin, err := resources.HandlerSecret(ctx, pass, resources.KindTenant, tenant, v1alpha1.ResourceAdminKubeconfig)
			if kubeconfig = admin.Data[v1alpha1.KeyAdminConf]; len(kubeconfig) == 0 && err == nil {
				return pipeline.Wait("NoKubeconfig", "waiting for the admin kubeconfig of tenant %s", tenant.Name)
			}
			return err
		},
		Describe: func(pass *claimPass) (secrets.Recipe, error) {
			key := pass.Owner.Spec.PublicKey
			return secrets.Recipe{
				Keys:   []string{KeySealed},
				Inputs: utilities.Checksum([]byte(key), kubeconfig),
				Generate: func(context.Context) (secrets.Data, error) {
					sealed, err := sealing.Seal(key, tenantclaim.KubeconfigPurpose, kubeconfig)
					return secrets.Data{KeySealed: sealed}, err
				},
			}, nil
		},
	}
}
