# Builds the wheels, the .deb and the image. For a tag, it attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Build the wheels, and check the whole one in bare roots
        run: sudo env "PATH=$PATH" scripts/test-wheel glibc-2.28 debian-12
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl

  deb-and-image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: docker build -f docker/Dockerfile --target packages --output dist .
      - run: docker build -f docker/Dockerfile -t sparsefeed .
      - run: docker run --rm sparsefeed --version
      - run: docker save sparsefeed | gzip > dist/sparsefeed-image.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: deb-and-image
          path: |
            dist/*.deb
            dist/*.tar.gz

  draft:
    if: github.ref_type == 'tag'
    needs: [wheels, deb-and-image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --notes "See CHANGELOG.md." dist/*
        env:
          GH_TOKEN: ${{ github.token }}
