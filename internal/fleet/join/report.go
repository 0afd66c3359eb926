package join

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/work"
)

// The objects in an agent's namespace on the hub.
const (
	// HeartbeatName names the Lease that the agent renews.
	HeartbeatName = "heartbeat"
	// ReportName names the ConfigMap that holds the agent's Report, and also the key in it.
	ReportName = "report"
	// CredentialName names the Secret that holds the agent's latest Credential.
	CredentialName = "credential"
	// KeySealed is the key of the sealed Credential in that Secret.
	KeySealed = "sealed"
)

const (
	// HeartbeatPeriod is how often an agent renews its Lease.
	HeartbeatPeriod = 30 * time.Second
	// HeartbeatGrace is how long the hub waits for a renewal before it counts the agent as lost.
	HeartbeatGrace = 90 * time.Second
)

// maxFindingLength limits the message of each Finding that the hub accepts from an agent.
const maxFindingLength = 900

// Report is all that an agent tells the hub. It contains no timestamp, so it changes only when the member cluster's state does.
type Report struct {
	Version int         `json:"version"`
	Facts   fleet.Facts `json:"facts"`
	// Credential is the ID of the credential that the agent is using.
	Credential string `json:"credential"`
	// Registration is the UID of the ClusterRegistration with which the agent joined.
	Registration string          `json:"registration"`
	Findings     []fleet.Finding `json:"findings,omitempty"`
	// Work has the latest result for each Work, by name.
	Work map[string]work.Result `json:"work,omitempty"`
	// WorkVersion says what the agent can do with a Work. An agent of the first release leaves it out.
	WorkVersion int `json:"workVersion,omitempty"`
}

// FromOldAgent reports whether the agent is of the first release, which reports no health and deletes every object that leaves a Work.
func (r Report) FromOldAgent() bool { return r.WorkVersion < work.AgentVersion }

// Encode returns the report as the agent writes it to the hub.
func (r Report) Encode() (string, error) {
	r.Version, r.WorkVersion = fleet.FormatVersion, work.AgentVersion
	// The report must fit in a ConfigMap, so all Works share one limit on the deletions that it lists.
	r.Work = maps.Clone(r.Work)
	room := work.MaxDeletions
	for _, name := range slices.Sorted(maps.Keys(r.Work)) {
		result := r.Work[name]
		result.Deleted = result.Deleted[:min(len(result.Deleted), room)]
		room -= len(result.Deleted)
		r.Work[name] = result
	}
	encoded, err := json.Marshal(r)
	return string(encoded), err
}

// ParseReport decodes a report, which is untrusted input. It drops the findings whose reason is unknown,
// and limits the size of the facts, the findings and each Work's result.
func ParseReport(encoded string) (Report, error) {
	var report Report
	if err := json.Unmarshal([]byte(encoded), &report); err != nil || report.Version != fleet.FormatVersion {
		return Report{}, errors.New("the agent's report is malformed, or in a newer format than this hub reads")
	}
	report.Facts = report.Facts.Sanitized()
	isUnknown := func(finding fleet.Finding) bool { return fleet.ConditionOf(finding.Reason) == "" }
	report.Findings = slices.DeleteFunc(report.Findings, isUnknown)
	report.Findings = report.Findings[:min(len(report.Findings), len(fleet.Checks))]
	for i, finding := range report.Findings {
		report.Findings[i].Message = fleet.PrintableMessage(finding.Message, maxFindingLength)
	}
	for name, result := range report.Work {
		report.Work[name] = result.Sanitized()
	}
	return report, nil
}
