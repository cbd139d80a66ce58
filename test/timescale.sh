#!/usr/bin/env bash
# Runs a command with THRUM_TEST_DATABASE naming a real TimescaleDB on loopback:
#   test/timescale.sh go test ./store/...
# It installs Debian 13's packages into a folder, once, and so needs root and debootstrap.
set -euo pipefail

root=${THRUM_TIMESCALE_DIR:-/var/cache/thrum-timescale}
port=${THRUM_TIMESCALE_PORT:-55433}
data=/var/lib/postgresql/data-$port
export LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive

if [ ! -e "$root/installed" ]; then
	echo "installing TimescaleDB in $root" >&2
	debootstrap --variant=minbase trixie "$root" >/dev/null
	printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
	chmod +x "$root/usr/sbin/policy-rc.d"
	mkdir -p "$root/etc/postgresql-common"
	echo 'create_main_cluster = false' >"$root/etc/postgresql-common/createcluster.conf"
	chroot "$root" apt-get install -qq -y --no-install-recommends postgresql-17 postgresql-17-timescaledb >/dev/null
	touch "$root/installed"
fi

postgres() {
	local program=$1
	shift
	chroot --userspec=postgres:postgres "$root" "/usr/lib/postgresql/17/bin/$program" -D "$data" "$@" >/dev/null
}

rm -rf "${root:?}$data"
postgres initdb -A trust -E UTF8 --locale=C
postgres pg_ctl -w -l "$data/log" start -o "-p $port -h 127.0.0.1 -k '' -c shared_preload_libraries=timescaledb \
	-c timescaledb.max_background_workers=0 -c timescaledb.telemetry_level=off ${THRUM_TIMESCALE_OPTIONS:-}"
trap 'postgres pg_ctl -m fast stop; rm -rf "${root:?}$data"' EXIT
THRUM_TEST_DATABASE="postgres://postgres@127.0.0.1:$port/postgres" THRUM_TEST_TIMESCALE=1 \
	THRUM_TEST_PG_DUMP="chroot $root /usr/lib/postgresql/17/bin/pg_dump" "$@"
