package pod

import (
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/utilities"
)

// Files collects the keys of Secrets and ConfigMaps that one container reads, and projects them into one directory.
//
// The only way to get a file's path for a flag is to add the file here. So a container is given no key that it doesn't use,
// and Checksum covers every key that it does use.
type Files struct {
	volumeName, directory string
	sources               []corev1.VolumeProjection
	// content has an entry for each file and each environment variable that Checksum covers.
	content secrets.Data
}

// NewFiles returns an empty set of files, which is to be mounted at the given directory.
func NewFiles(volumeName, directory string) *Files {
	return &Files{volumeName: volumeName, directory: directory, content: secrets.Data{}}
}

// ForAnotherContainer returns an empty set of files with a volume of its own. The two sets have one Checksum, which covers both.
// So files can move to another container without a change of the checksum.
func (f *Files) ForAnotherContainer(volumeName, directory string) *Files {
	return &Files{volumeName: volumeName, directory: directory, content: f.content}
}

// Add projects one key of a Secret to a file, and returns the file's path. Adding the same file again changes nothing.
func (f *Files) Add(secret secrets.Secret, key, fileName string) string {
	if _, added := f.content[fileName]; !added {
		f.content[fileName] = secret.Data[key]
		projection := f.projectionOf(secret.Name)
		projection.Items = append(projection.Items, corev1.KeyToPath{Key: key, Path: fileName})
	}
	return path.Join(f.directory, fileName)
}

// AddEnvVar returns an environment variable that is set from a key of a Secret. Checksum covers its value, as it does a file.
func (f *Files) AddEnvVar(secret secrets.Secret, key, name string) corev1.EnvVar {
	f.content[name] = secret.Data[key]
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: secret.Name},
		Key:                  key,
	}}}
}

// AddConfigMap projects one key of a ConfigMap to a file of the same name, and returns the file's path.
func (f *Files) AddConfigMap(configMap, key, content string) string {
	f.content[key] = []byte(content)
	return f.projectConfigMap(configMap, key, nil)
}

// AddReloadedConfigMap is like AddConfigMap, for a file that the program reads again when it changes, and can start without.
// Checksum doesn't cover the file.
func (f *Files) AddReloadedConfigMap(configMap, key string) string {
	return f.projectConfigMap(configMap, key, new(true))
}

func (f *Files) projectConfigMap(configMap, key string, optional *bool) string {
	f.sources = append(f.sources, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: configMap},
		Items:                []corev1.KeyToPath{{Key: key, Path: key}},
		Optional:             optional,
	}})
	return path.Join(f.directory, key)
}

// projectionOf returns the volume's projection of a Secret, and adds one if there is none yet.
func (f *Files) projectionOf(secretName string) *corev1.SecretProjection {
	for _, source := range f.sources {
		if source.Secret != nil && source.Secret.Name == secretName {
			return source.Secret
		}
	}
	projection := &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: secretName}}
	f.sources = append(f.sources, corev1.VolumeProjection{Secret: projection})
	return projection
}

// Volume returns the projected volume. Only the files' owner and the pod's fsGroup may read them.
func (f *Files) Volume() corev1.Volume {
	return corev1.Volume{Name: f.volumeName, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: f.sources, DefaultMode: new(int32(0o440))},
	}}
}

// Mount returns the container's read-only mount of the volume.
func (f *Files) Mount() corev1.VolumeMount {
	return corev1.VolumeMount{Name: f.volumeName, MountPath: f.directory, ReadOnly: true}
}

// Checksum covers the content of every file and environment variable. In a pod template, it rolls the pods when one changes.
func (f *Files) Checksum() string {
	return utilities.DataChecksum(f.content, slices.Sorted(maps.Keys(f.content))...)
}
