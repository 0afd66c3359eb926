package members

import (
	"maps"
	"slices"

	"tenon.dev/tenon/internal/fleet/work"
)

// findSettling notes the Works with a rollout that have been healthy on the member for work.SettlingTime.
//
// A version may cut the member off right after it has reported that all is well. So the hub must also hear from the member
// after that time: by a heartbeat, or by a delivery of its own that succeeds.
func (d *delivery) findSettling(pass *pass) {
	d.settling = nil
	for _, name := range slices.Sorted(maps.Keys(d.orders)) {
		record := d.records[name]
		if d.works[name].WorkSpec().Rollout == nil || record == nil || record.Settled || !record.IsHealthy() {
			continue
		}
		due := record.HealthySince.Add(work.SettlingTime)
		switch {
		case pass.Now.Before(due):
			pass.WakeAt(due)
		case !pass.Owner.HasAgent(), !d.agent.lastHeartbeat.Before(due):
			d.settling = append(d.settling, name)
		}
	}
}

// settle comes after the results of this delivery have been recorded, and leaves out a Work whose health they have changed.
func (d *delivery) settle(pass *pass) {
	for _, name := range d.settling {
		record := d.records[name]
		if record != nil && record.IsHealthy() && !pass.Now.Before(record.HealthySince.Add(work.SettlingTime)) {
			record.Settled = true
		}
	}
}
