#!/usr/bin/env bash
# Writes a tarball, a .deb and an .rpm for each architecture into dist/. make dist runs it.
set -euo pipefail
export VERSION=$1 ARCH
nfpm=$2
shift 2
umask 022
dist=$PWD/dist
rm -rf "$dist"
for ARCH in "$@"; do
	name=thrum-$VERSION-linux-$ARCH
	mkdir -p "$dist/$name/completion" "$dist/$name/docs"
	CGO_ENABLED=0 GOOS=linux GOARCH=$ARCH go build -ldflags "-s -w -X thrum/internal/cli.release=$VERSION" -trimpath -o "$dist/$name/thrum" ./cmd/thrum
	for shell in bash zsh fish; do
		CGO_ENABLED=0 go run -trimpath ./cmd/thrum completion $shell >"$dist/$name/completion/thrum.$shell"
	done
	cp -r README.md CHANGELOG.md LICENSE deploy "$dist/$name"
	cp docs/*.md docs/*.png "$dist/$name/docs"
	for packager in deb rpm; do
		(cd "$dist/$name" && "$nfpm" package --config deploy/package/nfpm.yaml --packager $packager --target "$dist")
	done
	tar -C "$dist" --owner=0 --group=0 -czf "$dist/$name.tar.gz" "$name"
	rm -r "${dist:?}/$name"
done
(cd "$dist" && sha256sum -- thrum* >SHA256SUMS)
