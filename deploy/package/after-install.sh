#!/bin/sh
set -e
# An upgrade restarts a running service. A new one is not started, as it has no cluster yet.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart thrum.service
fi
