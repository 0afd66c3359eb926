package addons

import (
	"cmp"
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/tenant/config"
)

// KamajiObjects returns the handler of what a takeover from Kamaji needs inside the tenant, beyond the usual addons.
// Kamaji's webhook goes only once the handler writePermissions has put Tenon's policy in its place.
func KamajiObjects(connector Connector, api *pipeline.Handle[API], writePermissions *pipeline.Handle[pipeline.None]) Handler {
	return &pipeline.Action[tenant, pipeline.None]{
		Base:   pipeline.Named(resources.ResourceKamajiObjects, api),
		Wanted: func(pass *pass) bool { return pass.Owner.Takeover() != "" },
		Inputs: func(pass *pass) (string, error) {
			_, _, err := writePermissions.IfWanted()
			return string(pass.Owner.Takeover()), err
		},
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			cluster, err := api.Value().Client()
			if err != nil {
				return none, err
			}
			return none, replaceKamajiObjects(ctx, pass, pass.RemoteClient(cluster))
		},
		Remove: func(ctx context.Context, pass *pass) error {
			if !pass.Deleting() || pass.Owner.Takeover() != v1alpha1.TakeoverUndoing {
				return nil
			}
			return removeWhatKamajiLacks(ctx, pass, connector.Dial)
		},
	}
}

func replaceKamajiObjects(ctx context.Context, pass *pass, cluster client.Client) error {
	step := pass.Owner.Takeover()
	obsolete := objects{&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "kamaji-write-permissions"}}}
	if !step.Reversible() {
		obsolete = append(obsolete, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: config.KonnectivityUser}})
	}
	for _, object := range obsolete {
		found, err := kube.Find(ctx, cluster, client.ObjectKeyFromObject(object), object)
		// A binding of that name without Kamaji's label is for a konnectivity that the user runs.
		if _, isBinding := object.(*rbacv1.ClusterRoleBinding); found && (!isBinding || isKamajis(object)) {
			err = kube.Delete(ctx, cluster, object)
		}
		if err != nil {
			return err
		}
	}
	if step == v1alpha1.TakeoverStarting {
		return applyAll(ctx, pass, cluster, resources.ResourceKamajiObjects, desiredState{present: endpointsPolicy()})
	}
	return deleteAll(ctx, cluster, resources.ResourceKamajiObjects, endpointsPolicy())
}

func isKamajis(object client.Object) bool {
	return object.GetLabels()[resources.LabelKamajiProject] != ""
}

// takeFromKamaji makes the next apply remove the fields that only Kamaji sets, such as its owner references and its labels.
func takeFromKamaji(ctx context.Context, cluster client.Client, current client.Object) error {
	if !isKamajis(current) {
		return nil
	}
	var takeErr error
	editErr := kube.Edit(ctx, cluster, current, func() {
		takeErr = kube.TakeFields(current, resources.LabelKamajiProject)
		// After an undo, the object may still have the checksum of what Tenon is about to apply.
		delete(current.GetAnnotations(), v1alpha1.AnnotationChecksum)
	})
	return cmp.Or(takeErr, editErr)
}

// endpointsPolicy keeps Kamaji's API servers from editing the endpoints of the Service "kubernetes".
// When one of them stops, it would remove the tenant's only address, and no pod could reach the API.
func endpointsPolicy() objects {
	rules := []admissionv1.NamedRuleWithOperations{writesTo("", "endpoints"), writesTo("discovery.k8s.io", "endpointslices")}
	for i := range rules {
		rules[i].ResourceNames = []string{"kubernetes"}
	}
	return denyingPolicy("kubernetes-endpoints.tenon.dev", admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: rules},
		Validations: []admissionv1.Validation{{
			Expression: "request.userInfo.username != 'system:apiserver' || request.namespace != 'default'",
			Message:    "Tenon is taking this cluster over, and manages the endpoints of the Service kubernetes",
		}},
	})
}

// removeWhatKamajiLacks deletes those of Tenon's objects that Kamaji would neither take back nor delete. Kamaji creates its
// own konnectivity agents again. By now the Service leads to Kamaji's pods, and both it and the CA's Secret are Kamaji's again.
func removeWhatKamajiLacks(ctx context.Context, pass *pass, dial Dialer) error {
	service, secret := &corev1.Service{}, &corev1.Secret{}
	hasService, serviceErr := pass.Find(ctx, pass.Key(""), service)
	hasCA, secretErr := pass.Find(ctx, pass.Key(v1alpha1.ResourceCA), secret)
	if !hasService || !hasCA || !isKamajis(service) {
		return cmp.Or(serviceErr, secretErr)
	}
	ca, err := pki.OpenCA(secrets.Secret{Data: secret.Data}, pass.Now, pki.CAFiles)
	if err != nil {
		return err
	}
	address := config.Address{Host: service.Spec.ClusterIP, Port: resources.ServicePort(service, resources.APIServerPortName)}
	cluster, err := target{dial: dial, serverURL: address.URL(), ca: ca.Value.CA}.connect(ctx, pass)
	if err != nil {
		return err
	}
	daemonSet, deployment := konnectivityAgents()
	for handler, unwanted := range map[string]objects{
		resources.ResourceKamajiObjects: endpointsPolicy(),
		resourceWritePermissions:        writePolicy(nil),
		resourceAdmins:                  {adminsBinding()},
		resourceKonnectivity:            slices.Concat(konnectivityRBAC(), objects{daemonSet, deployment}),
	} {
		if err := deleteAll(ctx, pass.RemoteClient(cluster), handler, unwanted); err != nil {
			return err
		}
	}
	return nil
}
