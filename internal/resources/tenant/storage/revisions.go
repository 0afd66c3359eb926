package storage

import (
	"context"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
)

// revisionsNote is the stored format of v1alpha1.AnnotationRevisions.
type revisionsNote struct {
	Version    int                   `json:"version"`
	DataStores []datastore.Revisions `json:"dataStores"`
}

const revisionsNoteVersion = 1

// NoteRevisions annotates the tenant's Deployment with the revisions that its pods were rendered with, if they translate any.
func (l Login) NoteRevisions(deployment *appsv1.Deployment) {
	if slices.ContainsFunc(l.claim.revisions, func(revisions datastore.Revisions) bool { return revisions != datastore.Revisions{} }) {
		note := revisionsNote{Version: revisionsNoteVersion, DataStores: l.claim.revisions}
		encoded, _ := json.Marshal(note) // Encoding numbers can't fail.
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, v1alpha1.AnnotationRevisions, string(encoded))
	}
}

// notedRevisions returns what NoteRevisions has noted. Only a plan may rely on that, because the tenant's author can edit it.
func notedRevisions(ctx context.Context, pass *pass) ([]datastore.Revisions, error) {
	var (
		deployment appsv1.Deployment
		note       revisionsNote
	)
	_, err := pass.Find(ctx, pass.Key(""), &deployment)
	if json.Unmarshal([]byte(deployment.Annotations[v1alpha1.AnnotationRevisions]), &note) != nil || note.Version != revisionsNoteVersion {
		return nil, err
	}
	return note.DataStores, err
}
