package fleet

import (
	"encoding/json"
	"errors"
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
}

// Encode is for the agent.
func (r Report) Encode() (string, error) {
	r.Version = protocolVersion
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
