#!/bin/sh
set -e
getent passwd thrum >/dev/null || useradd --system --user-group --home-dir /var/lib/thrum --shell /usr/sbin/nologin thrum
