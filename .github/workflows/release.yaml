# Publishes a release when a tag such as v0.2.0 is pushed. CONTRIBUTING.md lists the settings that it needs.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    env:
      TAG: ${{ github.ref_name }}
      IMAGE_REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          # go.mod has the oldest release that works, which lacks the later security fixes.
          go-version: 1.26.x
          check-latest: true
      - uses: mamba-org/setup-micromamba@v2

      - name: Take the release's notes from the changelog
        run: |
          awk -v heading="## $TAG" '/^## / { wanted = ($0 == heading); next } wanted' CHANGELOG.md >"$RUNNER_TEMP/notes.md"
          grep -q . "$RUNNER_TEMP/notes.md" || { echo "::error::CHANGELOG.md has no section '## $TAG'"; exit 1; }

      - name: Log in to the image's registry
        env:
          REGISTRY_USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          : "${IMAGE_REPOSITORY:?set this repository variable, to a name such as registry.example.com/tenon}"
          docker login "${IMAGE_REPOSITORY%%/*}" --username "$REGISTRY_USERNAME" --password-stdin <<<"$REGISTRY_PASSWORD"

      - name: Build the files
        run: make dist VERSION="$TAG" IMAGE="$IMAGE_REPOSITORY:$TAG"

      - name: Push the image
        run: GOFLAGS=-trimpath make push VERSION="$TAG" IMAGE="$IMAGE_REPOSITORY:$TAG"

      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$TAG" dist/* --verify-tag --title "$TAG" --notes-file "$RUNNER_TEMP/notes.md" --prerelease="$PRERELEASE"
