package works

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/chart"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/utilities"
)

// The keys of the Secret with a Work's chart.
const (
	keyArchive = "chart.tgz"
	// keyPulledFor holds a checksum of what the archive was pulled for.
	keyPulledFor = "pulledFor"
)

const pullTimeout = time.Minute

// ChartArchive is a Helm chart as its registry has it.
type ChartArchive []byte

// Chart returns the handler that pulls a Work's chart, and stores it in a Secret.
// A member that joins later thus gets the same chart, even if the registry is down or the tag has been moved.
func Chart[W Work](env Environment) pipeline.Resource[W, ChartArchive] {
	return &pipeline.Action[W, ChartArchive]{
		Base:    pipeline.Named(resourceChart),
		Wanted:  func(pass *pipeline.Pass[W]) bool { return pass.Owner.WorkSpec().Helm != nil },
		Timeout: 2 * pullTimeout,
		Run: func(ctx context.Context, pass *pipeline.Pass[W]) (ChartArchive, error) {
			archive, err := env.chartOf(ctx, pass, pass.Owner, pass.Forced(), pass.RequireLive)
			if err != nil {
				return nil, err
			}
			secret := &corev1.Secret{}
			data := secrets.Data{keyArchive: archive, keyPulledFor: []byte(pulledFor(pass.Owner))}
			found, err := pipeline.FindOwned(ctx, pass, pass.Key(resourceChart), secret)
			if err != nil || maps.EqualFunc(data, secret.Data, bytes.Equal) {
				return archive, err
			}
			if !found {
				secret.ObjectMeta = secrets.StoredMeta(pass, resourceChart)
			}
			secret.Data = data
			return archive, kube.Save(ctx, pass, secret)
		},
		Remove: func(ctx context.Context, pass *pipeline.Pass[W]) error {
			return pipeline.DeleteOwned(ctx, pass, pass.Key(resourceChart), &corev1.Secret{})
		},
	}
}

func pulledFor(hubWork Work) string {
	helm := hubWork.WorkSpec().Helm
	return utilities.Checksum(helm.Chart, helm.Version)
}

// chartOf returns the stored archive if that is the one that the spec asks for. Otherwise it calls beforePull, and pulls the chart.
// With pullAgain it pulls in any case, because the tag may have moved.
func (env Environment) chartOf(
	ctx context.Context, reader client.Reader, hubWork Work, pullAgain bool, beforePull func() error,
) (archive ChartArchive, _ error) {
	stored, err := env.readOwnSecret(ctx, reader, hubWork, resourceChart, resourceChart)
	if err != nil || !pullAgain && string(stored.Data[keyPulledFor]) == pulledFor(hubWork) {
		return stored.Data[keyArchive], err
	}
	helm := hubWork.WorkSpec().Helm
	network := fleet.Network{Dial: env.Dial, Proxy: http.ProxyFromEnvironment}
	source := chart.Source{Address: helm.Chart, Version: helm.Version, Network: network}
	if helm.PullSecretRef != nil {
		data, err := env.readReferencedSecret(ctx, reader, hubWork, "spec.helm.pullSecretRef", helm.PullSecretRef.Name)
		if err != nil {
			return nil, err
		}
		source.PullSecret = secrets.Data{}
		maps.Copy(source.PullSecret, data)
	}
	login := utilities.DataChecksum(source.PullSecret, slices.Sorted(maps.Keys(source.PullSecret))...)
	request := hubWork.GetAnnotations()[v1alpha1.AnnotationReconcile]
	inputs := utilities.Checksum(string(hubWork.GetUID()), pulledFor(hubWork), login, request)
	err = env.unlessRecentlyFailed(ctx, inputs, beforePull, func() error {
		ctx, cancel := context.WithTimeout(ctx, pullTimeout)
		defer cancel()
		if archive, err = source.Pull(ctx); err != nil {
			return pipeline.Stall("ChartUnavailable", "pulling version %s of %s: %v", helm.Version, helm.Chart, err)
		}
		return nil
	})
	return archive, err
}
