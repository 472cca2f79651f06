#!/usr/bin/env bash
# Builds the release archives and their checksums in dist/. The version is the commit's tag, if it has one.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(git describe --tags --always --dirty)
rm -rf dist
for target in {linux,darwin,windows}/{amd64,arm64}; do
	os=${target%/*} arch=${target#*/}
	name="tensorbench-$version-$os-$arch"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -buildvcs=true -trimpath -ldflags='-s -w' -o "dist/$name/" ./cmd/tensorbench
	cp LICENSE README.md "dist/$name"
	if [ "$os" = windows ]; then
		(cd dist && python3 -m zipfile --create "$name.zip" "$name")
	else
		tar -C dist -czf "dist/$name.tar.gz" "$name"
	fi
	rm -r "dist/$name"
done
cd dist
if command -v sha256sum >/dev/null; then sum=(sha256sum); else sum=(shasum -a 256); fi
"${sum[@]}" tensorbench-* >SHA256SUMS
cat SHA256SUMS
