package members

import (
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/enrollment"
	"tenon.dev/tenon/internal/resources/tenantclaim"
	"tenon.dev/tenon/internal/utilities"
)

// Access is the result of connecting to a member cluster and installing the hub's ServiceAccounts there.
type Access struct {
	fleet.Facts
	// Login is the login that worked.
	Login fleet.Login
	// Public has the URL and the CA for the kubeconfigs that the hub issues.
	Public fleet.Login
	// Plan lists the writes that a dry run skipped.
	Plan []string

	// signingKeyVersion changes when the member cluster is about to refuse the tokens that are in use.
	signingKeyVersion string
	// rejectedTokenIDs lists the stored tokens that the member cluster refuses.
	rejectedTokenIDs []string
}

// Connect returns the handler that connects to a member cluster, verifies it, and maintains the hub's ServiceAccounts there.
// It runs every minute, so it is also the member's health check.
func (env Environment) Connect(
	identity *pipeline.Handle[string],
	tenant *pipeline.Handle[tenantControlPlane],
) pipeline.Resource[memberCluster, Access] {
	handler := &accessHandler{env: env, identity: identity, tenantHandle: tenant}
	return &pipeline.Action[memberCluster, Access]{
		Base: pipeline.Named("access", identity),
		Wanted: func(pass *pass) bool {
			return pass.Owner.Spec.Agent == nil && !isImportedAs(pass.Owner, v1alpha1.ModeAgent)
		},
		Every:    time.Minute,
		Timeout:  30 * time.Second,
		Checksum: noChecksum[Access],
		Gather:   handler.gather,
		Inputs:   handler.inputs,
		Run:      handler.run,
	}
}

type accessHandler struct {
	env          Environment
	identity     *pipeline.Handle[string]
	tenantHandle *pipeline.Handle[tenantControlPlane]

	// tenant is nil if the member is not a tenant.
	tenant  tenantControlPlane
	sources []loginSource
	// kubeconfigs has the Secret of each handler in tokenHolders. A Secret that doesn't exist is empty.
	kubeconfigs []*corev1.Secret
}

func (h *accessHandler) gather(ctx context.Context, pass *pass) (err error) {
	if h.tenant, _, err = h.tenantHandle.IfWanted(); err != nil {
		return err
	}
	if h.sources, err = h.env.loginSources(ctx, pass, h.tenant); err != nil {
		return err
	}
	for _, holder := range tokenHolders {
		secret, err := resources.HandlerSecret(ctx, pass, resources.KindMember, client.ObjectKeyFromObject(pass.Owner), holder)
		if err != nil {
			return err
		}
		h.kubeconfigs = append(h.kubeconfigs, secret)
	}
	return nil
}

func (h *accessHandler) inputs(pass *pass) (string, error) {
	inputs := []string{strconv.FormatInt(pass.Owner.Generation, 10), h.identity.Value()}
	for _, secret := range h.kubeconfigs {
		inputs = append(inputs, secret.ResourceVersion)
	}
	inputs = append(inputs, checksumsOf(h.sources)...)
	if h.tenant != nil {
		inputs = append(inputs, tenantclaim.Identity(h.tenant))
	}
	return utilities.Checksum(inputs...), nil
}

func (h *accessHandler) run(ctx context.Context, pass *pass) (access Access, _ error) {
	accounts := hubAccounts(pass.Owner)
	err := h.env.withFirstWorkingLogin(h.sources, func(source loginSource, login fleet.Login, cluster *fleet.Cluster) (err error) {
		required := accounts.Permissions()
		if !source.isHubAccount {
			required = required.ToInstall()
		}
		access = Access{
			Login:             login,
			Public:            ptr.Deref(source.publicAddress, login.WithToken("")),
			signingKeyVersion: source.signingKeyVersion,
		}
		if access.Facts, err = h.env.preflight(ctx, pass, cluster, source, required); err != nil {
			return err
		}
		// The preflight has shown that the tenant has the member's cluster ID, so it is the member's own tenant.
		if err := recordTenant(ctx, pass, h.tenant); err != nil {
			return err
		}
		if access.Plan, err = install(ctx, pass, cluster, accounts.Installation(adoptsExisting(pass.Owner))); err != nil {
			return err
		}
		access.rejectedTokenIDs = h.findRejectedTokens(ctx, login)
		return nil
	})
	return access, enrollment.ProblemOf(err)
}

// findRejectedTokens tries each stored token, and returns the IDs of those that the member cluster refuses.
// It sends them to the address that has just been verified, and not to the address in their kubeconfigs.
func (h *accessHandler) findRejectedTokens(ctx context.Context, verified fleet.Login) (ids []string) {
	for _, secret := range h.kubeconfigs {
		stored, err := fleet.ParseKubeconfig(secret.Data[v1alpha1.KeyKubeconfig], secret.Name)
		if err != nil {
			continue
		}
		err = h.env.withCluster(verified.WithToken(stored.Token), func(cluster *fleet.Cluster) error {
			_, err := cluster.ID(ctx)
			return err
		})
		if fleet.NeedsRegistration(fleet.ReasonOf(err)) {
			ids = append(ids, string(secret.Data[enrollment.KeyTokenID]))
		}
	}
	return ids
}
