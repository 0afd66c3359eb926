package rollout

import (
	"context"
	"maps"
	"slices"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenant/config"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/leaders"
	"tenon.dev/tenon/internal/resources/tenant/storage"
)

// Evidence has the handles from which the handler rollout learns how the configuration in force is doing.
type Evidence struct {
	// DataStoreHealth blocks the handler while the datastore is down or full. No configuration is to blame for that.
	DataStoreHealth pipeline.Dependency

	InForce *pipeline.Handle[config.InForce]
	Claim   *pipeline.Handle[storage.Claim]
	Version *pipeline.Handle[string]
	Pods    *pipeline.Handle[controlplane.Pods]
	Leaders *pipeline.Handle[leaders.Leaders]
}

// cause says why the pods can't work.
type cause struct {
	reason, message string
	// mayPass is set if the cause can go away with no change to the configuration, as a full quota can.
	mayPass bool
	// reported is set if another handler has stalled with the cause.
	reported bool
}

// Judge returns the handler that records whether the configuration in force works, and stalls if the pods can't roll out.
func (r *Rollout) Judge(evidence Evidence) pipeline.Resource[tenant, pipeline.None] {
	return &pipeline.Action[tenant, pipeline.None]{
		Base: pipeline.Named("rollout", evidence.InForce, evidence.Claim, evidence.Version, evidence.DataStoreHealth),
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			// The Deployment's handler has read the pods even if none of them serves.
			pods, _ := evidence.Pods.Get()
			r.record.noteStarted(append(pods.Versions(), evidence.Claim.Value().KubernetesVersion)...)
			verdict := r.judge(pass, evidence, pods)
			if err := r.record.save(ctx, pass); err != nil {
				return none, err
			}
			if pods.Applied() && pods.Settled() {
				if err := deleteUnused(ctx, pass, r.storedInUse(pass)); err != nil {
					return none, err
				}
			}
			return none, verdict
		},
	}
}

// AssumeSuccess records the configuration in force as good, with the given version. It is for `tenon plan`, which starts no pod.
func (r *Rollout) AssumeSuccess(ctx context.Context, pass *pass, version string) error {
	r.record.noteGood(r.inForce.withVersion(version), pass.Now)
	return r.record.save(ctx, pass)
}

// judge updates the record, and returns the handler's outcome.
func (r *Rollout) judge(pass *pass, evidence Evidence, pods controlplane.Pods) error {
	// The pods have another version than the configuration while the handler of the version refuses or delays an upgrade.
	deployed := r.inForce.withVersion(evidence.Version.Value())
	onTrial := r.record.Good != nil && !deployed.equals(r.record.Good)
	if !r.wentBack && r.record.failureOf(r.inForce, pass.Owner) == nil {
		r.record.Failure = nil
	}

	leading, _ := evidence.Leaders.Get()
	// A first configuration replaces nothing better. It counts as soon as the tenant is Ready, because an edit may follow at once.
	firstWorks := r.record.Good == nil && evidence.Leaders.Problem().State == v1alpha1.StateReady
	if pods.Applied() && pods.RolledOut() && (leading.Steady || firstWorks) {
		r.record.noteGood(deployed, pass.Now)
		if !r.wentBack {
			r.record.Failure = nil
		}
	} else if failed := evidence.failure(pass, pods); failed != nil {
		return r.fail(pass, *failed)
	}
	// A trial ends in the pass after its proof, which sets the Deployment back to its usual pace.
	if onTrial && pass.Owner.Replicas() > 0 {
		return pipeline.Progress("Proving", "waiting for the new pods to show that they work")
	}
	return pods.StuckTerminating(pass.Now)
}

// fail records the failure if there is a better configuration, which makes the next pass go back to that.
func (r *Rollout) fail(pass *pass, failed cause) error {
	crashed := failed.reason == pod.ReasonCrashing && !failed.mayPass
	canGoBack := r.lastGood != nil && !r.inForce.equals(r.record.fallback())
	if crashed && r.inForce.equals(r.record.Good) && !r.wentBack && r.record.onProbation(pass.Now) {
		r.record.Good, r.record.Previous, canGoBack = r.record.Previous, nil, true
	}
	if canGoBack && !r.wentBack {
		r.record.noteFailure(pass, r.inForce, failed)
		return pipeline.Progress("GoingBack", "going back to the last good configuration")
	}
	if r.record.UpgradedTo != "" {
		// The failure halts the upgrade, so that the pods of the old version that are left go on working.
		if crashed && r.record.Failure == nil {
			r.record.noteFailure(pass, r.inForce, failed)
		}
		return pipeline.Stall(failed.reason, "%s. The tenant can't go back to %s, because %s has run on its data",
			failed.message, r.record.Good.Kubernetes.Version, r.record.UpgradedTo)
	}
	if failed.reported {
		return nil
	}
	return pipeline.Stall(failed.reason, "%s", failed.message)
}

// failure returns why the pods can't work. It is nil while they may just need more time.
func (e Evidence) failure(pass *pass, pods controlplane.Pods) *cause {
	if problem := e.Pods.Problem(); controlplane.IsRefusal(problem) {
		return &cause{reason: problem.Reason, message: problem.Message, reported: true}
	}
	if !pods.Applied() {
		return nil
	}
	if failure := pods.Failure(pass.Now); failure != nil && failure.Lasting {
		return &cause{reason: failure.Reason, message: failure.Message, mayPass: failure.MayPass}
	}
	if problem := e.Leaders.Problem(); problem.State == v1alpha1.StateStalled {
		// A program that runs but can't lead, or can't be reached, may be hindered by a webhook or a NetworkPolicy.
		return &cause{reason: problem.Reason, message: problem.Message, mayPass: problem.Reason != pod.ReasonCrashing, reported: true}
	}
	return nil
}

// storedInUse names the record, and the copies that the pods have now or may go back to.
func (r *Rollout) storedInUse(pass *pass) []string {
	names := slices.AppendSeq([]string{pass.Key(recordSuffix).Name}, maps.Values(r.inForce.Copies))
	if r.record.Good != nil {
		names = slices.AppendSeq(names, maps.Values(r.record.Good.Copies))
	}
	if r.record.onProbation(pass.Now) {
		names = slices.AppendSeq(names, maps.Values(r.record.Previous.Copies))
		pass.WakeAt(r.record.GoodSince.Add(probation))
	}
	return names
}
