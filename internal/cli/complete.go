package cli

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// complete offers the names of one of our kinds, for a command's first argument.
func (f clusterFlags) complete(kind string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
		if c, err := f.connect(cmd); len(args) == 0 && err == nil && c.List(ctx, list, client.InNamespace(c.namespace)) == nil {
			for _, item := range list.Items {
				names = append(names, item.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// asCalled fits the command to the name that the program has: kubectl runs a plugin as kubectl-tenon, and asks kubectl_complete-tenon to complete.
func asCalled(root *cobra.Command, commandLine []string) *cobra.Command {
	switch strings.TrimSuffix(filepath.Base(commandLine[0]), ".exe") {
	case "kubectl-tenon":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl tenon"}
	case "kubectl_complete-tenon":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, commandLine[1:]...))
	}
	return root
}
