package works

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/utilities/yamlsize"
)

const (
	// keyBundle holds packed manifests.
	keyBundle = "bundle"
	// keySpecVersion says which version of the Work's spec a Secret was made from.
	keySpecVersion = "spec"
)

// PackedManifests are a Work's own manifests, without its chart and before any value is put in.
type PackedManifests struct {
	manifests []work.Manifest
	packed    []byte
}

// Manifests returns the handler that reads a Work's manifests, and packs them into a Secret.
// While the handler fails, the member clusters keep the version that they have.
func Manifests[W Work](env Environment) pipeline.Resource[W, PackedManifests] {
	var manifests PackedManifests
	return &pipeline.Object[W, *corev1.Secret, PackedManifests]{
		Base:   pipeline.Named(resourceManifests),
		Suffix: resourceManifests,
		Gather: func(ctx context.Context, pass *pipeline.Pass[W]) (err error) {
			manifests, err = env.packManifests(ctx, pass, pass.Owner)
			return err
		},
		Render: func(pass *pipeline.Pass[W]) (*corev1.Secret, error) {
			return &corev1.Secret{Data: secrets.Data{keyBundle: manifests.packed, keySpecVersion: SpecVersion(pass.Owner)}}, nil
		},
		Observe: func(context.Context, *pipeline.Pass[W], *corev1.Secret) (PackedManifests, error) {
			return manifests, nil
		},
	}
}

// SpecVersion identifies one version of a Work's spec. It differs even between two Works that had the same name.
func SpecVersion(hubWork Work) []byte {
	return fmt.Appendf(nil, "%s/%d", hubWork.GetUID(), hubWork.GetGeneration())
}

func (env Environment) packManifests(ctx context.Context, reader client.Reader, hubWork Work) (PackedManifests, error) {
	manifests, err := env.readManifests(ctx, reader, hubWork)
	if err != nil {
		return PackedManifests{}, err
	}
	packed, err := work.Pack(manifests)
	if err != nil {
		return PackedManifests{}, pipeline.Stall(reasonTooLarge, "%v: split the manifests between several Works", err)
	}
	return PackedManifests{manifests, packed}, nil
}

const reasonTooLarge = "TooLarge"

// readManifests returns the manifests in the Work's spec, followed by those in the Secrets that the spec names.
func (env Environment) readManifests(ctx context.Context, reader client.Reader, hubWork Work) (manifests []work.Manifest, _ error) {
	for i, manifest := range hubWork.WorkSpec().Manifests {
		manifests = append(manifests, work.Manifest{Origin: fmt.Sprintf("spec.manifests[%d]", i), Object: manifest.Raw})
	}
	var budget yamlsize.Budget
	for _, secret := range hubWork.WorkSpec().SecretRefs {
		data, err := env.readReferencedSecret(ctx, reader, hubWork, "spec.secretRefs", secret.Name)
		if err != nil {
			return nil, err
		}
		if len(data) == 0 {
			manifests = append(manifests, work.EmptySource("Secret "+secret.Name))
		}
		for _, key := range slices.Sorted(maps.Keys(data)) {
			origin := "Secret " + secret.Name + ", key " + key
			parsed, err := work.ParseSource(data[key], origin, &budget)
			if err != nil {
				return nil, pipeline.Stall(reasonTooLarge, "reading the manifests in %s: %v", origin, err)
			}
			manifests = append(manifests, parsed...)
		}
	}
	return manifests, nil
}

func (env Environment) readReferencedSecret(
	ctx context.Context, reader client.Reader, hubWork Work, field, name string,
) (secrets.Data, error) {
	key := env.keyOf(hubWork, name)
	data, found, err := resources.ReadSecret(ctx, reader, key)
	if err == nil && !found {
		err = pipeline.Stall(fleet.SecretMissing,
			"%s names Secret %s, which does not exist in namespace %s: create it, or correct the field",
			field, name, key.Namespace)
	}
	return data, err
}
