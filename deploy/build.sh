#!/usr/bin/env bash
# Builds the release binaries, without cgo, and their checksums.
#
#   deploy/build.sh [DIR [OS/ARCH...]]
#
# DIR defaults to dist in the checkout. The version comes from the git tag.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$root/dist}"
cd "${1:-$root/dist}"
targets=("${@:2}")
((${#targets[@]})) || targets=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64)

for target in "${targets[@]}"; do
	CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} \
		go -C "$root" build -trimpath -ldflags='-s -w' -o "$PWD/pcgateway-${target/\//-}" ./cmd/pcgateway
done
shasum -a 256 pcgateway-* | tee SHA256SUMS
