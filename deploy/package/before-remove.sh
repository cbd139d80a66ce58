#!/bin/sh
set -e
# dpkg says "remove" and rpm 0, unless it is an upgrade. The data and the account stay.
if [ -d /run/systemd/system ] && { [ "$1" = remove ] || [ "$1" = 0 ]; }; then
	systemctl disable --now thrum.service
fi
