package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenant/config"
	"tenon.dev/tenon/internal/utilities"
)

// The pods never mount the user's ConfigMaps and Secrets. They mount copies, which are immutable and named after their content.
// So a pod can always start again with the files that it had, whatever happens to the originals, and even without the operator.

func (s sourceFiles) suffix() string {
	return "copy-" + utilities.Checksum(s.salt, utilities.DataChecksum(s.data, slices.Sorted(maps.Keys(s.data))...))[:16]
}

// copyNames returns the name that the copy of each source has.
func (u userFiles) copyNames(pass *pass) config.Copies {
	copies := config.Copies{}
	for source, files := range u {
		copies[source] = pass.Key(files.suffix()).Name
	}
	return copies
}

// storeCopies creates the copies that don't exist yet.
func (u userFiles) storeCopies(ctx context.Context, pass *pass) error {
	for _, source := range slices.Sorted(maps.Keys(u)) {
		found, err := pipeline.FindOwned(ctx, pass, pass.Key(u[source].suffix()), emptyObjectFor(source))
		if err == nil && !found {
			err = kube.Save(ctx, pass, u[source].renderCopy(pass, source))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s sourceFiles) renderCopy(pass *pass, source string) client.Object {
	metadata := secrets.StoredMeta(pass, s.suffix())
	if isSecret(source) {
		return &corev1.Secret{ObjectMeta: metadata, Immutable: new(true), Data: s.data}
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metadata, Immutable: new(true), Data: map[string]string{}, BinaryData: secrets.Data{}}
	for key, content := range s.data {
		if utf8.Valid(content) {
			configMap.Data[key] = string(content)
		} else {
			configMap.BinaryData[key] = content
		}
	}
	return configMap
}

// readCopies reads the files of an earlier configuration from its copies. It returns nil if someone has deleted one of them.
func readCopies(ctx context.Context, pass *pass, copies config.Copies) (userFiles, error) {
	files := userFiles{}
	for source, name := range copies {
		stored := emptyObjectFor(source)
		found, err := pass.Find(ctx, client.ObjectKey{Namespace: pass.Owner.Namespace, Name: name}, stored)
		if !found || !pass.Owns(resourceConfiguration, stored) {
			return nil, err
		}
		files[source] = sourceFiles{data: dataOf(stored)}
	}
	return files, nil
}

// deleteUnused is deleteStored for an ordinary pass, which seldom has anything to delete. It looks in the cache first,
// because a live list would make the API server go through all of the namespace's Secrets.
func deleteUnused(ctx context.Context, pass *pass, keep []string) error {
	if unused, err := listStored(ctx, pass, pass.Cache(), keep); len(unused) == 0 {
		return err
	}
	return deleteStored(ctx, pass, keep)
}

// deleteStored deletes the tenant's copies and its record, except for those with the given names.
func deleteStored(ctx context.Context, pass *pass, keep []string) error {
	stored, err := listStored(ctx, pass, pass, keep)
	if err != nil {
		return err
	}
	for _, object := range stored {
		if err := kube.Delete(ctx, pass, object); err != nil {
			return err
		}
	}
	return nil
}

// listStored lists the tenant's copies and its record, except for those with the given names.
func listStored(ctx context.Context, pass *pass, reader client.Reader, except []string) (stored []client.Object, _ error) {
	var (
		configMaps corev1.ConfigMapList
		secretList corev1.SecretList
	)
	for _, list := range []client.ObjectList{&configMaps, &secretList} {
		err := reader.List(ctx, list, client.InNamespace(pass.Owner.Namespace), client.MatchingLabels(pass.LabelsOf(resourceConfiguration)))
		if err != nil {
			return nil, fmt.Errorf("listing the copies of the tenant's files: %w", err)
		}
	}
	for i := range configMaps.Items {
		stored = append(stored, &configMaps.Items[i])
	}
	for i := range secretList.Items {
		stored = append(stored, &secretList.Items[i])
	}
	return slices.DeleteFunc(stored, func(object client.Object) bool { return slices.Contains(except, object.GetName()) }), nil
}

func isSecret(source string) bool { return strings.HasPrefix(source, config.KindSecret+"/") }

// emptyObjectFor returns an object of the kind that a source and its copy have.
func emptyObjectFor(source string) client.Object {
	if isSecret(source) {
		return &corev1.Secret{}
	}
	return &corev1.ConfigMap{}
}

// dataOf returns all the keys of a ConfigMap or a Secret.
func dataOf(object client.Object) secrets.Data {
	if configMap, isConfigMap := object.(*corev1.ConfigMap); isConfigMap {
		return resources.ConfigMapData(configMap)
	}
	return object.(*corev1.Secret).Data
}
