package fleet

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The objects in an agent's namespace on the hub.
const (
	// HeartbeatName is its Lease.
	HeartbeatName = "heartbeat"
	// ReportName is the ConfigMap, and the key in it, that holds its Report.
	ReportName = "report"
	// CredentialName is the Secret that holds its latest Credential, under KeySealed.
	CredentialName = "credential"
	KeySealed      = "sealed"
)

// An agent renews its Lease once in each HeartbeatPeriod, and counts as lost after HeartbeatGrace.
const (
	HeartbeatPeriod = 30 * time.Second
	HeartbeatGrace  = 90 * time.Second
)

// Report is all that an agent tells the hub. It holds no time, so it changes only when there is news.
type Report struct {
	Version int   `json:"version"`
	Facts   Facts `json:"facts"`
	// Credential is the ID of the one in use, and Registration the UID of the request that the agent joined by.
	Credential   string    `json:"credential"`
	Registration string    `json:"registration"`
	Findings     []Finding `json:"findings,omitempty"`
	// Work has the result of each Order, by the Work's name.
	Work map[string]Result `json:"work,omitempty"`
	// WorkVersion says which rules the agent follows when it prunes. An agent of the first release leaves it out.
	WorkVersion int `json:"workVersion,omitempty"`
}

// workVersion 2 is the first with the rules in prune.go.
const workVersion = 2

// FromOldAgent reports whether the agent deletes whatever an Order no longer lists. See OldAgent.
func (r Report) FromOldAgent() bool { return r.WorkVersion < workVersion }

// Encode is for the agent.
func (r Report) Encode() (string, error) {
	r.Version, r.WorkVersion = protocolVersion, workVersion
	// The report must fit a ConfigMap, however many Works have just deleted objects.
	r.Work = maps.Clone(r.Work)
	room := maxDeletions
	for _, name := range slices.Sorted(maps.Keys(r.Work)) {
		result := r.Work[name]
		result.Deleted = firstOf(result.Deleted, room)
		r.Work[name], room = result, room-len(result.Deleted)
	}
	encoded, err := json.Marshal(r)
	return string(encoded), err
}

// ParseReport trusts nothing in one: it keeps only known reasons, and bounds every list and text.
func ParseReport(encoded string) (r Report, _ error) {
	if err := json.Unmarshal([]byte(encoded), &r); err != nil || r.Version != protocolVersion {
		return Report{}, errors.New("the agent's report is garbled, or in a later format than this hub reads")
	}
	r.Facts = Facts{clip(r.Facts.ClusterID, 128), printable(r.Facts.Version, 64), max(r.Facts.Nodes, 0)}
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return ConditionOf(f.Reason) == "" })
	r.Findings = r.Findings[:min(len(r.Findings), len(Checks))]
	for i := range r.Findings {
		r.Findings[i].Message = printable(r.Findings[i].Message, 900)
	}
	for name, result := range r.Work {
		r.Work[name] = result.bounded()
	}
	return r, nil
}

// printable keeps a peer's text from steering the terminal of whoever reads it.
func printable(text string, length int) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, clip(text, length))
}
