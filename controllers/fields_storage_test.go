package controllers_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
)

// recipient is the public key in age's manual.
const recipient = "age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p"

var withBackup = set("backup", "{schedule: '@daily', to: 's3://bucket', recipient: "+recipient+", secretRef: {name: storage}}")

func (s view) cronJob() *batchv1.CronJob {
	return read(s.ctx, &batchv1.CronJob{ObjectMeta: s.o.named(s.o.object.GetName() + "-backup")})
}

func sqlShowcase() showcase {
	job := func(s view) corev1.Container { return s.cronJob().Spec.JobTemplate.Spec.Template.Spec.Containers[0] }
	return showcase{"on SQL, with backups", "PodsStarting", func(ctx context.Context, w *world) func(tenant) {
		w.store = w.storeOn(ctx, postgreSQL)
		return replicas(1)
	}, []field{
		gives(inDeployment+"extraArgs.kine", `["--datastore-max-open-connections=6"]`, argsOf("kine"),
			And(ContainElement("--datastore-max-open-connections=6"), Not(ContainElement("--datastore-max-open-connections=4")))),
		isCopied(inDeployment+"resources.kine", "{limits: {memory: 90Mi}}", func(s view) corev1.ResourceRequirements {
			return s.container("kine").Resources
		}),
		gives(inDeployment+"registrySettings.kineImage", "example.com/kine:v1", imageOf("kine"), Equal("example.com/kine:v1")),
		isCopied("backup.schedule", "'7 3 * * *'", func(s view) string { return s.cronJob().Spec.Schedule }),
		gives("backup.to", "'s3://bucket/$(HOME)'", job, HaveField("Args", ContainElement("--to=s3://bucket/$$(HOME)"))),
		gives("backup.recipient", recipient, job, HaveField("Args", ContainElement("--recipient="+recipient))),
		gives("backup.retention", "3", job, HaveField("Args", ContainElement("--keep=3"))),
		gives("backup.secretRef", "{name: storage}", job, HaveField("EnvFrom", ConsistOf(HaveField("SecretRef.Name", "storage")))),
	}}
}

func overrideShowcase() showcase {
	return showcase{"with a resource in another etcd", reconciled, func(ctx context.Context, w *world) func(tenant) {
		w.add(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: "second"}, Spec: otherEtcd.Spec()})
		return func(tenant) {}
	}, []field{
		gives("dataStoreOverrides", "[{resource: coordination.k8s.io/leases, dataStore: second}]", func(s view) []string {
			Expect(proxyConfigOf(s).Datastores).To(HaveLen(2))
			second := proxyConfigOf(s).Datastores[1]
			Expect(argsOf(apiServer)(s)).To(ContainElement("--etcd-servers-overrides=coordination.k8s.io/leases#unix://" + second.Socket))
			return second.Endpoints
		}, ConsistOf(HavePrefix("127.0.0.1:"))),
	}}
}

var _ = Describe("A schedule of backups", func() {
	var o *owner
	BeforeEach(func(ctx context.Context) { o = newWorld(ctx).tenant(ctx, "demo", withBackup).settles(ctx) })

	It("reports its last success and a failure since, and goes when it is taken out", func(ctx context.Context) {
		job, success := view{ctx, o}.cronJob(), metav1.NewTime(o.clock.Now())
		job.Status = batchv1.CronJobStatus{LastSuccessfulTime: &success, LastScheduleTime: new(metav1.NewTime(success.Add(day)))}
		Expect(cluster.Status().Update(ctx, job)).To(Succeed())
		Expect(o.settles(ctx).tenantStatus(ctx).LastBackup.Time).To(BeTemporally("==", success.Time))
		Expect(o.operator.series("tenon_backup_last_success_timestamp_seconds", nil)).To(ConsistOf(BeEquivalentTo(success.Unix())))
		Expect(o.condition(ctx, v1alpha1.ConditionBackupFailing).Message).To(ContainSubstring("kubectl logs"))

		o.editTenant(ctx, func(t tenant) { t.Spec.Backup = nil })
		Expect(o.settles(ctx).condition(ctx, v1alpha1.ConditionBackupFailing)).To(BeZero())
		Expect(listAll(ctx, cluster, backupKinds(), o.selection()...)).To(BeEmpty())
		Expect(o.operator.series("tenon_backup_last_success_timestamp_seconds", nil)).To(BeEmpty())
	})

	It("names what is mistyped", func(ctx context.Context) {
		o.editTenant(ctx, set("backup.schedule", "often"))
		Expect(o.stallsOnInvalidWrite(ctx, "BackupInvalid")).To(ContainSubstring("schedule"))
		o.editTenant(ctx, set("backup.recipient", strings.Replace(recipient, "ql3z", "ql3x", 1)))
		Expect(o.stalls(ctx, "BackupInvalid")).To(ContainSubstring("spec.backup.recipient"))
	})
})
