// Package fleet is what the hub, the agent and the command line share: how a cluster is reached and examined,
// what is installed on it, the messages of the join, and the applier of Work.
package fleet

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// The reasons of a Finding.
const (
	BootstrapSecretMissing      = "BootstrapSecretMissing"
	BootstrapSecretError        = "BootstrapSecretError"
	BootstrapSecretUnauthorized = "BootstrapSecretUnauthorized"
	JoinTokenExhausted          = "JoinTokenExhausted"
	DuplicateClusterID          = "DuplicateClusterID"
	AwaitingApproval            = "AwaitingApproval"
	AwaitingAgent               = "AwaitingAgent"
	Revoked                     = "Revoked"

	DNSFailure           = "DNSFailure"
	ConnectionRefused    = "ConnectionRefused"
	Timeout              = "Timeout"
	UntrustedCertificate = "UntrustedCertificate"
	ResponseRefused      = "ResponseRefused"
	ClusterIDChanged     = "ClusterIDChanged"
	HeartbeatLost        = "HeartbeatLost"

	SecretMissing      = "SecretMissing"
	KubeconfigMissing  = "KubeconfigMissing"
	KubeconfigInvalid  = "KubeconfigInvalid"
	KubeconfigUnsafe   = "KubeconfigUnsafe"
	ClusterNameMissing = "ClusterNameMissing"
	Expired            = "Expired"
	Rejected           = "Rejected"

	PermissionDenied = "PermissionDenied"
	ReviewFailed     = "ReviewFailed"

	DeploymentMissing = "DeploymentMissing"
	UnavailablePods   = "UnavailablePods"
)

// Check is one condition of a diagnosis.
type Check struct {
	Condition string
	// Healthy is the message while it is true, and Reasons are why it may be false.
	Healthy string
	Reasons []string
}

// Checks are in the order in which a fault is best looked for.
var Checks = []Check{
	{v1alpha1.ConditionJoined, "the cluster has joined", []string{BootstrapSecretMissing, BootstrapSecretError, BootstrapSecretUnauthorized, JoinTokenExhausted, DuplicateClusterID, AwaitingApproval, AwaitingAgent, Revoked}},
	{v1alpha1.ConditionConnected, "the hub and the cluster are in touch", []string{DNSFailure, ConnectionRefused, Timeout, UntrustedCertificate, ResponseRefused, ClusterIDChanged, HeartbeatLost}},
	{v1alpha1.ConditionCredentialValid, "the credential is accepted", []string{SecretMissing, KubeconfigMissing, KubeconfigInvalid, KubeconfigUnsafe, ClusterNameMissing, Expired, Rejected}},
	{v1alpha1.ConditionAuthorized, "every permission is granted", []string{PermissionDenied, ReviewFailed}},
	{v1alpha1.ConditionAgentAvailable, "the agent runs", []string{DeploymentMissing, UnavailablePods}},
}

// Finding is a fault with a known cause. Its message names the object and the next step.
type Finding struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (f *Finding) Error() string { return f.Message }

// Found makes a Finding.
func Found(reason, format string, args ...any) error {
	return &Finding{reason, fmt.Sprintf(format, args...)}
}

// ConditionOf is the condition that a reason makes false. It is empty for a reason that is none of a Finding's.
func ConditionOf(reason string) string {
	for _, check := range Checks {
		if slices.Contains(check.Reasons, reason) {
			return check.Condition
		}
	}
	return ""
}

// ReasonOf is that of the first Finding in an error, if there is one.
func ReasonOf(err error) string {
	if finding, ok := errors.AsType[*Finding](err); ok {
		return finding.Reason
	}
	return ""
}

// Findings takes joined errors apart. One with no known cause gets the reason Error.
func Findings(err error) (findings []Finding) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			findings = append(findings, Findings(part)...)
		}
	} else if err != nil {
		findings = append(findings, Finding{cmp.Or(ReasonOf(err), "Error"), err.Error()})
	}
	return findings
}

// Explain gives the error of a request its cause, where that is known.
func (l Login) Explain(err error) error {
	var (
		lookup    *net.DNSError
		untrusted *tls.CertificateVerificationError
		call      *url.Error
	)
	switch expiry := l.expiry(); {
	case err == nil, ReasonOf(err) != "", errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, utilities.ErrResponseTooLarge):
		return Found(ResponseRefused, "a request to %s was given up, because %v: check that this address leads to the cluster's API server", l.Server, utilities.ErrResponseTooLarge)
	case errors.Is(err, utilities.ErrResponseNotJSON):
		return Found(ResponseRefused, "a request to %s was given up, because %v: check that this address leads to the cluster's API server", l.Server, utilities.ErrResponseNotJSON)
	case errors.As(err, &lookup):
		return Found(DNSFailure, "the name in %s can't be resolved: check it, and the caller's DNS", l.Server)
	case errors.As(err, &untrusted):
		return Found(UntrustedCertificate, "%s has a certificate that can't be trusted (%v): check the CA and the server's name", l.Server, untrusted.Err)
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &call) && call.Timeout():
		return Found(Timeout, "%s does not answer in time: check the route to it, and any firewall", l.Server)
	case call != nil:
		return Found(ConnectionRefused, "%s takes no connection: check its address, and that its API server runs", l.Server)
	case apierrors.IsUnauthorized(err) && !expiry.IsZero() && expiry.Before(time.Now()):
		return Found(Expired, "the credential for %s expired at %s: replace it", l.Server, expiry.UTC().Format(time.RFC3339))
	case apierrors.IsUnauthorized(err):
		return Found(Rejected, "%s rejects the credential, which was revoked or is another cluster's: replace it", l.Server)
	case apierrors.IsForbidden(err):
		return Found(PermissionDenied, "%v", err)
	}
	return err
}
