#!/usr/bin/env bash
# Usage: hack/clusterctl-files.sh FOLDER VERSION IMAGE
# Writes the files from which clusterctl installs Tenon as a control plane provider. clusterctl prescribes their names.
set -euo pipefail
root=$(dirname "$0")/..
folder=$1 version=$2 image=$3

mkdir -p "$folder"
"$root/bin/tenon" install --image "$image" >"$folder/control-plane-components.yaml"
cp "$root/config/clusterapi/cluster-template.yaml" "$folder"

# clusterctl looks up an installed release in a later release's metadata, so the file lists the earlier series too.
IFS=. read -r major minor _ <<<"${version#v}"
{
	echo "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3"
	echo "kind: Metadata"
	echo "releaseSeries:"
	for ((series = minor; series >= 0; series--)); do
		echo "  - {major: $major, minor: $series, contract: v1beta2}"
	done
} >"$folder/metadata.yaml"
