#!/usr/bin/env bash
# Writes the files of a release to dist/. `make dist` runs this, with VERSION, IMAGE and GO_LDFLAGS set.
set -euo pipefail
cd "$(dirname "$0")/.."

# File names and charts spell a version without its "v".
export RELEASE=${VERSION#v}
if [[ ! $RELEASE =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[-.0-9A-Za-z]+)?$ ]]; then
	echo "error: VERSION is \"$VERSION\", and must be a semantic version such as v0.2.0" >&2
	exit 1
fi

for tool in goreleaser helm syft; do
	path=$(hack/tools/install.sh "$tool")
	PATH=$(dirname "$path"):$PATH
done
work=bin/dist extra=bin/dist/extra
rm -rf dist "$work"
mkdir -p dist "$extra"

echo "Writing the install manifest, the chart and clusterctl's files, for $IMAGE"
bin/tenon install --image "$IMAGE" >"$extra/tenon-$RELEASE.yaml"
cp -RL config/chart "$work/chart"
sed "s|^image: .*|image: \"$IMAGE\"|" config/chart/values.yaml >"$work/chart/values.yaml"
helm package "$work/chart" --version "$RELEASE" --app-version "$VERSION" --destination "$extra"
hack/clusterctl-files.sh "$extra" "$VERSION" "$IMAGE"

# The programs hold no path of the machine that built them.
go_flags="$(go env GOFLAGS) -trimpath"
go build -o "$work/image" ./hack/image
GOFLAGS=$go_flags "$work/image" --image "$IMAGE" --ldflags "$GO_LDFLAGS" --out "$extra/tenon_${RELEASE}_image.tar"

# A snapshot needs no tag, and publishes nothing.
GOFLAGS=$go_flags goreleaser release --snapshot --parallelism 1 --timeout 2h
mv "$extra"/* "$work"/goreleaser/*.{tar.gz,spdx.json,txt} dist
rm -rf "$work"
ls dist
