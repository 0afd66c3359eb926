package works

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/utilities"
)

// The keys of the Secret with a Work's assignments.
const (
	keyRollout = "rollout"
	// memberKeyPrefix is followed by a member's namespace and name. Each member has a key, so that it need not parse the others.
	memberKeyPrefix = "member."
)

// Assignments say which bundle each member of a Work is to have. One Secret holds them all, so a decision is stored whole or not at all.
type Assignments struct {
	// resourceVersion is that of the Secret from which the assignments were read.
	resourceVersion string
	// specVersion is the SpecVersion of the Work when the assignments were last brought up to date.
	specVersion []byte
	rollout     rolloutState
	members     map[client.ObjectKey]*Assignment
}

// rolloutState is how far the current version has got. It is stored as JSON.
type rolloutState struct {
	Version string `json:"version"`
	// Selectors is a checksum of the Work's selectors.
	Selectors string `json:"selectors"`
	// Finished is set once the version has proved itself, and every member that is online has it.
	// A member that joins or returns after that gets the version at once.
	Finished bool `json:"finished,omitempty"`
}

// Assignment is the bundle that one member is to have. It is stored as JSON.
type Assignment struct {
	bundleReference
	Version string `json:"version"`
	// Member keeps a new member from being given what was meant for an earlier one of the same name.
	Member types.UID `json:"member"`
	// Released is set once the Work has been removed from the member. The bundle is then kept only for its generated passwords.
	Released bool `json:"released,omitempty"`
	// Batch is the number of the member's batch, and Since is when that began. Both are zero unless a rollout is under way.
	Batch int         `json:"batch,omitempty"`
	Since metav1.Time `json:"since,omitzero"`
}

// isApplied reports whether a record has a result for the assigned bundle. Both may be nil.
func (a *Assignment) isApplied(record *DeliveryRecord) bool {
	return a != nil && record != nil && record.Revision == a.Revision
}

// isWithheld reports whether the member's agent is too old to be sent the assigned bundle. Both may be nil.
func (a *Assignment) isWithheld(record *DeliveryRecord) bool {
	return a != nil && record != nil && record.Withheld != nil && record.Withheld.Revision == a.Revision
}

func (a *Assignments) of(m *member) *Assignment {
	return a.members[client.ObjectKeyFromObject(m.cluster)]
}

func (env Environment) readAssignments(ctx context.Context, reader client.Reader, hubWork Work) (*Assignments, error) {
	secret, err := env.readOwnSecret(ctx, reader, hubWork, ResourceRollout, ResourceRollout)
	if err != nil {
		return nil, err
	}
	assignments := &Assignments{
		resourceVersion: secret.ResourceVersion,
		specVersion:     secret.Data[keySpecVersion],
		members:         map[client.ObjectKey]*Assignment{},
	}
	// What is malformed counts as absent. The Work then assigns it again, by the rules of its rollout.
	_ = json.Unmarshal(secret.Data[keyRollout], &assignments.rollout)
	for key, encoded := range secret.Data {
		member, isMember := parseMemberKey(key)
		if assignment := (&Assignment{}); isMember && json.Unmarshal(encoded, assignment) == nil {
			assignments.members[member] = assignment
		}
	}
	return assignments, nil
}

func (a *Assignments) data() (secrets.Data, error) {
	rollout, err := json.Marshal(a.rollout)
	if err != nil {
		return nil, err
	}
	data := secrets.Data{keySpecVersion: a.specVersion, keyRollout: rollout}
	for member, assignment := range a.members {
		if data[memberKey(member)], err = json.Marshal(assignment); err != nil {
			return nil, fmt.Errorf("encoding the assignment of member %s: %w", member, err)
		}
	}
	return data, nil
}

func memberKey(member client.ObjectKey) string {
	return memberKeyPrefix + member.Namespace + "." + member.Name
}

func parseMemberKey(key string) (member client.ObjectKey, isMember bool) {
	rest, isMember := strings.CutPrefix(key, memberKeyPrefix)
	member.Namespace, member.Name, _ = strings.Cut(rest, ".")
	return member, isMember
}

// workUIDIn returns the part of a SpecVersion that identifies the Work.
func workUIDIn(specVersion []byte) types.UID {
	uid, _, _ := bytes.Cut(specVersion, []byte("/"))
	return types.UID(uid)
}

// ReassignedMembers returns the members whose assignments differ between two versions of a Work's Secret.
func ReassignedMembers(before, after *corev1.Secret) (members []client.ObjectKey) {
	sameWork := workUIDIn(before.Data[keySpecVersion]) == workUIDIn(after.Data[keySpecVersion])
	for key, encoded := range after.Data {
		if member, isMember := parseMemberKey(key); isMember && (!sameWork || !bytes.Equal(encoded, before.Data[key])) {
			members = append(members, member)
		}
	}
	return members
}

// Instruction is an order for one member cluster, with the version of the Work that it delivers.
type Instruction struct {
	work.Order
	Version string
}

// InstructionFor returns what a member cluster must do about a Work.
// It returns nil if the selection calls for no order, or if the Work has not assigned a bundle to the member.
func InstructionFor(
	ctx context.Context, env Environment, pass *pipeline.Pass[memberCluster], hubWork Work, selection Selection,
) (*Instruction, error) {
	member := pass.Owner
	if selection == Removed {
		return &Instruction{Order: work.Order{ID: OrderID(hubWork, member), Action: string(hubWork.WorkSpec().DeletionPolicy)}}, nil
	}
	if selection != Selected {
		return nil, nil
	}
	stored, err := env.readOwnSecret(ctx, pass, hubWork, ResourceRollout, ResourceRollout)
	if err != nil {
		return nil, err
	}
	var assignment Assignment
	malformed := json.Unmarshal(stored.Data[memberKey(client.ObjectKeyFromObject(member))], &assignment) != nil
	if malformed || assignment.Released || assignment.Member != member.UID || workUIDIn(stored.Data[keySpecVersion]) != hubWork.GetUID() {
		return nil, nil
	}
	bundle, err := env.readOwnSecret(ctx, pass, hubWork, resourceBundle, bundleSuffix(assignment.Bundle))
	order := work.Order{ID: OrderID(hubWork, member), Action: work.ActionApply, Bundle: bundle.Data[keyBundle]}
	if order.Revision() != assignment.Revision {
		return nil, err // The bundle is gone. The Work's handlers make it again.
	}
	return &Instruction{Order: order, Version: assignment.Version}, nil
}

// OrderID identifies a Work on a member cluster, among the Works of all hubs.
func OrderID(hubWork Work, member memberCluster) string {
	return utilities.Checksum(member.Annotations[v1alpha1.AnnotationHubID], DeliveryName(hubWork))[:16]
}
