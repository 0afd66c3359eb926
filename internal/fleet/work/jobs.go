package work

import (
	"encoding/json"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenon.dev/tenon/internal/utilities"
)

var jobKind = schema.GroupKind{Group: batchv1.GroupName, Kind: "Job"}

// jobRun is what an inventory remembers about a Job with ttlSecondsAfterFinished. Kubernetes deletes such a Job when it has
// finished. That is not drift, so the Job must not be created again until its manifest changes.
type jobRun struct {
	// Manifest is a checksum of the manifest from which the Job was last created.
	Manifest string `json:"manifest"`
	// Failed is set if the Job had failed when it was last seen.
	Failed bool `json:"failed,omitempty"`
}

func (o *desiredObject) isJobWithTTL() bool {
	ttl, _, _ := unstructured.NestedFieldNoCopy(o.content.Object, "spec", "ttlSecondsAfterFinished")
	return o.hasKind(jobKind) && ttl != nil
}

func (o *desiredObject) manifestChecksum() string {
	encoded, _ := json.Marshal(o.content.Object) // It was decoded from JSON.
	return utilities.Checksum(encoded)[:16]
}

// jobHasRun reports whether the object is a Job with a TTL that has been created from this very manifest.
func (o *desiredObject) jobHasRun() bool {
	return o.isJobWithTTL() && o.JobRun.Manifest == o.manifestChecksum()
}

// noteJobRun remembers that this manifest has had its run, if it is that of a Job with a TTL.
func (o *desiredObject) noteJobRun() {
	if o.isJobWithTTL() {
		o.JobRun = jobRun{Manifest: o.manifestChecksum()}
	}
}

// takesOverJob reports whether an existing Job counts as this manifest's run. It does unless it is an earlier manifest's run.
// A Job that is suspended has yet to do its work.
func (o *desiredObject) takesOverJob(current *unstructured.Unstructured) bool {
	suspended, _, _ := unstructured.NestedBool(current.Object, "spec", "suspend")
	return o.JobRun.Manifest == "" || suspended
}

// supersedesFinishedJob reports whether the current object is a finished Job from an earlier manifest, whose TTL has yet to end.
func (o *desiredObject) supersedesFinishedJob(current *unstructured.Unstructured) bool {
	if !o.isJobWithTTL() || o.JobRun.Manifest == "" || o.jobHasRun() {
		return false
	}
	var job batchv1.Job
	if runtime.DefaultUnstructuredConverter.FromUnstructured(current.Object, &job) != nil {
		return false
	}
	return slices.ContainsFunc(job.Status.Conditions, func(condition batchv1.JobCondition) bool {
		return condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed)
	})
}

// problemOfDeletedJob keeps a Work unhealthy after Kubernetes has deleted its failed Job.
func (e *execution) problemOfDeletedJob(object *desiredObject) *Failure {
	if !object.JobRun.Failed {
		return nil
	}
	const message = "the Job failed, and has since been deleted: change its manifest to run it again"
	return &Failure{Object: e.describe(object.objectID), Message: message, Final: true}
}
