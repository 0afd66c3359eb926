package members

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub/works"
)

// readRecords reads the member's delivery records. If their ConfigMap doesn't exist, saveRecords creates it when it is needed.
func (d *delivery) readRecords(ctx context.Context, pass *pass) error {
	key := pass.Key(works.ResourceDeliveryRecords)
	d.configMap = &corev1.ConfigMap{}
	// Find comes first, because FindOwned would need a live pass for every member that has no Works.
	found, err := pass.Find(ctx, key, d.configMap)
	if found {
		_, err = pipeline.FindOwned(ctx, pass, key, d.configMap)
	} else {
		d.configMap.ObjectMeta = secrets.StoredMeta(pass, works.ResourceDeliveryRecords)
	}
	if err := cmp.Or(err, secrets.CheckFormat(d.configMap)); err != nil {
		return err
	}
	d.records = works.ParseDeliveryRecords(d.configMap)
	return nil
}

// saveRecords stores the delivery records if they have changed.
func (d *delivery) saveRecords(ctx context.Context, pass *pass) error {
	data, err := d.records.Data()
	if err != nil || maps.Equal(data, d.configMap.Data) {
		return err
	}
	d.configMap.Data = data
	return kube.Save(ctx, pass, d.configMap)
}

// ensureRecord returns a Work's record, and adds an empty one if there is none.
func (d *delivery) ensureRecord(workName string) *works.DeliveryRecord {
	if d.records[workName] == nil {
		d.records[workName] = &works.DeliveryRecord{}
	}
	return d.records[workName]
}

// prepareOrder adds an order to the Work's record, and returns it with the fields that the member cluster needs to check it.
// Call saveRecords before sending the order, so that the hub never loses track of a Work that it has sent.
func (d *delivery) prepareOrder(member memberCluster, workName string, order work.Order) work.Order {
	record := d.ensureRecord(workName)
	record.AddOrder(order)
	record.Tracked, record.Withheld = false, nil
	order.ClusterID = member.Spec.ClusterID
	order.KnownRevisions = record.KnownRevisions
	order.LastEventUID = record.LastEventUID
	order.Owner = works.OwnerOf(d.works[workName].Work)
	return order
}

// recordResult adds the result of an order to the Work's record.
// It also emits an Event on the Work for each deleted object, and for each object that is newly left behind.
// Unlike the Work's status, Events remain after the Work has been deleted.
func (d *delivery) recordResult(ctx context.Context, pass *pass, workName string, order work.Order, result work.Result) error {
	record, member := d.ensureRecord(workName), works.MemberName(d.works[workName].Work, pass.Owner)
	for _, deletion := range result.DeletedAfter(record.LastEventUID) {
		message := fmt.Sprintf("deleted %s on %s", deletion.Object, member)
		if err := d.emitEvent(ctx, pass, workName, deletion.Object, corev1.EventTypeNormal, work.ReasonDeleted, message); err != nil {
			return err
		}
		record.LastEventUID = deletion.UID
	}
	if result.Revision != order.Revision() {
		return nil
	}
	for _, left := range result.LeftBehind {
		if left.Reason == work.KeepManifestFailed || slices.Contains(record.LeftBehind, left) {
			continue
		}
		message := fmt.Sprintf("left %s on %s: %s", left.Object, member, left.Reason.Explanation())
		if err := d.emitEvent(ctx, pass, workName, left.Object, corev1.EventTypeWarning, "LeftBehind", message); err != nil {
			return err
		}
	}
	record.SetResult(order, result, pass.Now)
	if result.Revision == d.orders[workName].Revision() {
		record.Version = d.works[workName].version
	}
	return nil
}

// emitEvent emits an Event on a Work about one object on the member cluster.
// It goes through Pass.Change, because a cached pass might have a stale record, and so repeat an Event.
func (d *delivery) emitEvent(ctx context.Context, pass *pass, workName, object, eventType, reason, message string) error {
	member := pass.Owner
	related := &corev1.ObjectReference{
		APIVersion: v1alpha1.GroupVersion.String(),
		Kind:       resources.KindMember,
		Namespace:  member.Namespace,
		Name:       member.Name,
		UID:        member.UID,
		FieldPath:  object,
	}
	return pass.Change(func() error {
		pass.Announce(ctx, d.works[workName].Work, related, eventType, reason, works.ResourceDeliveryRecords, message)
		return nil
	})
}
