# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by process 1 of a scratch root inside the guest: it brings that system up.

# shellcheck source=scripts/testing/tap.sh
. /opt/tap.sh

export PATH=/usr/local/bin:/usr/sbin:/usr/bin

device_is() {
	stat -c '%U:%G %a' /dev/twheel | diff <(echo "$1") -
}

device_is_the_groups() {
	udevadm settle && device_is 'root:twheel 660'
}

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
/lib/systemd/systemd-udevd --daemon
