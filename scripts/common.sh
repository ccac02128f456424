# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034
# Sourced by the other scripts: where things are, and how to speak.

set -euo pipefail
shopt -s inherit_errexit

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
scripts=$root/scripts
cache=${XDG_CACHE_HOME:-$HOME/.cache}/twheel
build=$(cd "$root" && realpath -m "${BUILD:-build}")

# Messages go to stderr, because stdout carries each script's result.
say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit "${die_status:-1}"
}

# A script's help is the comment that follows its licence line.
usage() {
	sed -n '3,/^$/s/^# \?//p' "$0"
}

# Such as debian-12. The tests of these scripts name another file.
distribution() (
	# shellcheck source=/dev/null
	. "${TWHEEL_OS_RELEASE:-/etc/os-release}"
	echo "${ID:-}-${VERSION_ID:-}"
)

# Wait for the lock FILE, and hold it until this shell and its children end.
lock() {
	local fd

	mkdir -p "${1%/*}"
	exec {fd}>"$1"
	flock "$fd"
}

# Run make on a kernel tree. What our own make was told, such as CC or CFLAGS,
# is meant for userspace, and kbuild would take it from the environment.
kbuild() {
	env -i PATH="$PATH" make -s -j"$(nproc)" "$@" >&2
}
