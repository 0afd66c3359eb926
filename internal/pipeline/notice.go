package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"tenon.dev/tenon/api/v1alpha1"
)

// noticeEvents has each condition that is present only while a pass raises it, and the type of its Events.
var noticeEvents = map[string]string{
	v1alpha1.ConditionRotating:      corev1.EventTypeNormal,
	v1alpha1.ConditionUpdatePending: corev1.EventTypeNormal,
	v1alpha1.ConditionEarlierCA:     corev1.EventTypeNormal,
	v1alpha1.ConditionSourceKept:    corev1.EventTypeNormal,
	v1alpha1.ConditionBackupFailing: corev1.EventTypeWarning,
	v1alpha1.ConditionRootExpiring:  corev1.EventTypeWarning,
}

// Notice raises a condition for this pass. If several handlers raise one, it has the first's reason and all their messages.
func (p *Pass[O]) Notice(condition, reason, format string, args ...any) {
	if p.notices == nil {
		p.notices = map[string]Problem{}
	}
	earlier := p.notices[condition]
	p.notices[condition] = Problem{
		Reason:  cmp.Or(earlier.Reason, reason),
		Message: strings.TrimPrefix(earlier.Message+"; "+fmt.Sprintf(format, args...), "; "),
	}
}

// WarnAhead raises RootExpiring from that long before an end.
func (p *Pass[O]) WarnAhead(end time.Time, ahead time.Duration, reason, format string, args ...any) {
	if from := end.Add(-ahead); p.Now.Before(from) {
		p.WakeAt(from)
		return
	}
	p.WakeAt(end)
	p.Notice(v1alpha1.ConditionRootExpiring, reason, format, args...)
}

func (p *Pass[O]) setNotices() {
	for _, condition := range slices.Sorted(maps.Keys(noticeEvents)) {
		if notice, raised := p.notices[condition]; raised {
			p.SetCondition(condition, true, notice.Reason, notice.Message)
		} else {
			meta.RemoveStatusCondition(&p.Owner.Report().Conditions, condition)
		}
	}
}
