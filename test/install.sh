#!/usr/bin/env bash
# Installs Thrum in each way, and runs demo and serve as root and as an ordinary user, with and
# without an installed PostgreSQL. It checks the other files of deploy/ statically. make test-install runs it.
# It needs root: everything happens on overlays, in a mount namespace of its own.
set -euo pipefail
if [ -z "${work:-}" ]; then
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	work=$work unshare --mount "$0" "$@"
	exit
fi
tools=$1 project=$PWD arch=$(go env GOARCH)
mount -t tmpfs -o mode=755 tmpfs "$work"
for dir in etc usr var; do
	mkdir "$work/$dir" "$work/$dir.work"
	mount -t overlay overlay -o "lowerdir=/$dir,upperdir=$work/$dir,workdir=$work/$dir.work" "/$dir"
done
cd "$work"

(cd "$project/dist" && sha256sum --quiet -c SHA256SUMS)
tar -xzf "$project"/dist/thrum-*-linux-"$arch".tar.gz
dpkg -i "$project"/dist/thrum_*_"$arch".deb >/dev/null
git clone -q "file://$project" clone
(cd clone && GOBIN=$work/go go install ./cmd/thrum)
rm -rf clone

rpm -qlp "$project"/dist/thrum-*."$(uname -m)".rpm | grep -x /usr/bin/thrum >/dev/null
systemd-analyze verify thrum.service
systemd-analyze security --offline=true --threshold=20 thrum.service | tail -1
"$tools/promtool" test rules "$project/deploy/prometheus/alerts_test.yml"
THRUM_RM=x DATABASE_PASSWORD=x ADMIN_PASSWORD=x ADMIN_PASSWORD_HASH=x "$tools/docker-compose" -f "$project/deploy/compose.yaml" config --quiet
sed -nE 's/^COPY ([a-z][^ ]*) .*/\1/p' "$project/deploy/Dockerfile" | (cd "$project" && xargs ls -d >/dev/null)
# shellcheck disable=SC2016
runuser -u thrum -- bash -c '. /usr/share/bash-completion/completions/thrum && complete -p thrum && cat /etc/thrum/thrum.yml' >/dev/null

# await LOG PATTERN prints the pattern's group once the last process started has logged it.
await() {
	until sed -nE "s|.*$2.*|\1|p" "$1" | grep .; do
		kill -0 $! || { cat "$1" >&2 && return 1; }
		sleep 0.2
	done
}

try() {
	local thrum=$1 user=$2 as=(env)
	[ "$user" = root ] || as=(setpriv --reuid "$user" --regid "$user" --clear-groups env "HOME=$work/$user")
	rm -rf /var/lib/thrum "$work/ann/.local"
	"${as[@]}" "$thrum" version >/dev/null
	"${as[@]}" "$thrum" demo --listen 127.0.0.1:0 >demo.log 2>&1 &
	local demo=$! rm pages
	trap 'kill $(jobs -p) 2>/dev/null' EXIT
	pages=$(await demo.log 'pages are at (http://[0-9.:]+)')
	rm=$("$thrum" status --server "$pages" --format csv 2>/dev/null | awk -F, '$2 == "resourcemanager" {print $5}')
	"${as[@]}" "$thrum" serve --rm "$rm" --listen 127.0.0.1:0 >serve.log 2>&1 &
	await serve.log '(resourcemanager is ok)' >/dev/null
	"$thrum" apps --server "http://$(await serve.log 'listen=([0-9.:]+)')" --format csv 2>/dev/null | grep application_ >/dev/null
	kill $! && wait $!
	kill $demo && wait $demo
	trap - EXIT
}

useradd --home-dir "$work/ann" --create-home --user-group ann
for postgres in installed downloaded; do
	if [ $postgres = downloaded ]; then
		mount -t tmpfs tmpfs /usr/lib/postgresql
		rm -rf /var/cache/thrum
	fi
	for thrum in "$work"/thrum-*/thrum /usr/bin/thrum "$work/go/thrum"; do
		for user in root ann; do
			try "$thrum" $user
			echo "ok: $thrum as $user, with PostgreSQL $postgres"
		done
	done
done
ls /var/cache/thrum/postgres-*/bin/initdb "$work"/ann/.cache/thrum/postgres-*/bin/initdb >/dev/null
dpkg --purge thrum >/dev/null
test ! -e /usr/bin/thrum
