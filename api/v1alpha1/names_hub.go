package v1alpha1

// The conditions that say what is wrong with a MemberCluster, in the order in which to check them.
const (
	// ConditionJoined is true once the cluster has joined the hub.
	ConditionJoined = "Joined"
	// ConditionConnected is true while the hub and the cluster are in contact.
	ConditionConnected = "Connected"
	// ConditionCredentialValid is true while the credential that connects the hub and the cluster is accepted.
	ConditionCredentialValid = "CredentialValid"
	// ConditionAuthorized is true while that credential has every permission that it needs.
	ConditionAuthorized = "Authorized"
	// ConditionAgentAvailable is true while the member's agent runs. A member with no agent does not have it.
	ConditionAgentAvailable = "AgentAvailable"
)

// ReasonTenantSleeping says that a member is not Ready because it is a tenant that sleeps. The alerts leave out such a member.
const ReasonTenantSleeping = "TenantSleeping"

// The labels that the hub uses.
const (
	// LabelPool, with any value, puts a tenant in the pool from which a MemberCluster with spec.referenced claims one.
	LabelPool = "tenon.dev/pool"
	// LabelNamespace holds the namespace of an object's owner, if the object may be in another namespace.
	LabelNamespace = "tenon.dev/namespace"
	// LabelKey, on an agent's ServiceAccount, holds the fingerprint of the agent's public key.
	LabelKey = "tenon.dev/key"
	// LabelHub is on the objects that the hub creates on a member cluster. It holds the member's AnnotationHubID.
	LabelHub = "tenon.dev/hub"
	// LabelAccount is on a Secret to which a ServiceAccount token is bound, and holds the name of that ServiceAccount.
	// Deleting the Secret revokes the token.
	LabelAccount = "tenon.dev/account"
	// LabelHolder is on the same Secret, and holds the name of the handler that the token was issued for.
	LabelHolder = "tenon.dev/holder"
)

// The annotations that the hub uses. They hold the state that must survive a restore of the hub, which may lose status.
const (
	// AnnotationHubID, on a MemberCluster, holds an ID that is part of the names of the objects that the hub creates on
	// that cluster.
	AnnotationHubID = "tenon.dev/hub-id"
	// AnnotationPending, on a MemberCluster, says why the member awaits approval.
	AnnotationPending = "tenon.dev/pending"
	// AnnotationAgentPod, on a MemberCluster, holds the pod that the agent said it ran in when it joined.
	AnnotationAgentPod = "tenon.dev/agent-pod"
	// AnnotationClaim is on every tenant that has been claimed from a pool. If a MemberCluster has claimed the tenant,
	// it has the same annotation.
	AnnotationClaim = "tenon.dev/claim"
	// AnnotationDescription, on a tenant that was created from a member's template, holds the member's
	// spec.description.
	AnnotationDescription = "tenon.dev/description"
	// AnnotationIssuedAt, on a JoinToken, holds the time from which its TTL counts, in RFC 3339.
	AnnotationIssuedAt = "tenon.dev/issued-at"
	// AnnotationUsedBy, on a JoinToken, lists the fingerprints of the agents' keys that have used it, separated by
	// spaces.
	AnnotationUsedBy = "tenon.dev/used-by"
	// AnnotationExpiresAt holds the time at which a token is to be revoked, or a claimed tenant is to be deleted, in RFC 3339.
	AnnotationExpiresAt = "tenon.dev/expires-at"
	// AnnotationWork is on an object that a Work created on a member cluster. A Work may delete only such objects.
	AnnotationWork = "tenon.dev/work"
	// AnnotationWorkUID holds the UID of the object that a Work created. A copy of that object has another UID, so the
	// Work can tell the two apart.
	AnnotationWorkUID = "tenon.dev/work-uid"
	// AnnotationPrune, on a Work's manifest, says whether the Work may delete the object.
	// The value "true" allows that even for a kind that holds data. Any other value forbids it for every kind.
	AnnotationPrune = "tenon.dev/prune"
	// AnnotationRecreate, with the value "true" on a Work's manifest, lets the Work delete the object and create it again
	// if the manifest changes a field that is immutable.
	AnnotationRecreate = "tenon.dev/recreate"
)

// AgentsNamespace holds the hub's ServiceAccounts for agents and JoinTokens. They share a namespace so that one
// FlowSchema can match them all.
const AgentsNamespace = "tenon-agents"

// The names of the handlers that manage the hub's Secrets. Each Secret is named <owner>-<handler>.
const (
	// ResourceKubeconfig holds a kubeconfig for a member cluster, for users and tools, under KeyKubeconfig.
	ResourceKubeconfig = "kubeconfig"
	// ResourceCredential holds the credential with which the hub calls a member cluster in ModeDirect.
	ResourceCredential = "credential"
	// ResourceAgentCredential holds the credential with which a member's agent calls the hub, encrypted to the agent's
	// key.
	ResourceAgentCredential = "agent-credential"
	// ResourceBootstrap is the bootstrap Secret of a JoinToken, with which agents register.
	ResourceBootstrap = "bootstrap"
	// ResourceAgentBootstrap is the bootstrap Secret of a tenant that runs an agent.
	ResourceAgentBootstrap = "agent-bootstrap"
)

// KeyKubeconfig is the key of the kubeconfig in a member's Secret, as the Cluster API contract requires.
const KeyKubeconfig = "value"
