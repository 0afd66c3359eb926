package backups

import (
	"fmt"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"tenon.dev/tenon/api/v1alpha1"
)

const (
	// jobDeadline is how long one backup may take.
	jobDeadline = time.Hour
	// controllerGrace is how late Kubernetes may be in starting a Job, or in ending one that is past its deadline.
	controllerGrace = 15 * time.Minute
)

// The reasons of the condition BackupFailing. Each has an alert.
const (
	reasonJobFailed  = "JobFailed"
	reasonNotRunning = "NotRunning"
)

// reportHealth raises BackupFailing from the first backup that fails or is missed, until one succeeds.
//
// It measures from the last success. The state of the latest Job is not enough: if each Job hangs until the next one starts,
// one is always running, and if none is ever started, none has failed.
func reportHealth(pass *pass, job *batchv1.CronJob) error {
	if ptr.Deref(job.Spec.Suspend, false) {
		return nil
	}
	// Kubernetes has accepted the schedule, and reads it with this parser.
	schedule, err := cron.ParseStandard(job.Spec.Schedule)
	if err != nil {
		return fmt.Errorf("reading the schedule of CronJob %s: %w", job.Name, err)
	}
	status, running := job.Status, len(job.Status.Active) > 0
	due := schedule.Next(ptr.Deref(status.LastSuccessfulTime, job.CreationTimestamp).UTC())
	started := status.LastScheduleTime
	startedSinceSuccess := started != nil && (status.LastSuccessfulTime == nil || status.LastSuccessfulTime.Before(started))
	overdue := due.Add(controllerGrace)
	if running {
		overdue = overdue.Add(jobDeadline)
	}

	switch t := pass.Owner; {
	case due.IsZero():
		pass.Notice(v1alpha1.ConditionBackupFailing, reasonNotRunning, "no backup will run, because spec.backup.schedule names a date that never comes")
	case startedSinceSuccess && (!running || started.After(due)), running && !pass.Now.Before(overdue):
		pass.Notice(v1alpha1.ConditionBackupFailing, reasonJobFailed,
			"a scheduled backup has failed or hangs, and none has succeeded since: `kubectl logs -n %[1]s -l %[2]s` says why, or `kubectl describe pods -n %[1]s -l %[2]s` if the pod can't start",
			t.Namespace, fmt.Sprintf("%s=%s,%s=backup", v1alpha1.LabelName, t.Name, v1alpha1.LabelResource))
	case !pass.Now.Before(overdue):
		pass.Notice(v1alpha1.ConditionBackupFailing, reasonNotRunning, "the backup that was due at %s has not started: `kubectl describe cronjob -n %s %s` says why",
			due.Format(time.RFC3339), job.Namespace, job.Name)
	default:
		pass.WakeAt(overdue)
	}
	return nil
}
