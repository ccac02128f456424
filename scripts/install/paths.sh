# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034
# Sourced by install and uninstall. Their paths leave DESTDIR out until used.

# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../common.sh"

# absolute VARIABLE: its value, without doubled or final slashes.
absolute() {
	[[ ${!1:-} == /* ]] || die "$1 must be an absolute path, not '${!1:-}'"
	realpath --no-symlinks --canonicalize-missing -- "${!1}" | sed 's|/$||'
}

# Running programs find a library through this cache, which only root may write.
update_linker_cache() {
	[[ $destdir ]] || ((EUID)) || PATH=$PATH:/sbin ldconfig
}

destdir=${DESTDIR:-}
prefix=$(absolute PREFIX)

# Each file that was installed, and each directory that had to be made.
manifest=$prefix/share/twheel/manifest
