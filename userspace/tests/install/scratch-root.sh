# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# Sourced by the suites that install twheel in a small Debian system of their
# own, $root, and then boot that system's module and programs in a guest.

# Other users become root in a namespace, for which they need /etc/subuid.
((EUID == 0)) || exec unshare --map-auto --map-root-user "$0"

. scripts/testing/tap.sh

tmp=$(mktemp -d)
trap 'rm -rf --one-file-system "$tmp"' EXIT
root=$tmp/root
version=$(sed -n 's/^#define TWHEEL_VERSION "\(.*\)"/\1/p' userspace/include/twheel.h)

# use_kernel NAME: which of scripts/kernel's the root is to have.
use_kernel() {
	kernel=$1
	headers=$(realpath "$(scripts/kernel "$kernel")/build")
	kernel_tree=${headers%/usr/src/*}
	release=${headers##*/linux-headers-}
}

# in_root COMMAND...: its mounts and processes end with it. The root has no /sys
# and its own /run, so nothing in it finds this machine's udev or modules.
in_root() {
	unshare --mount --pid --kill-child --mount-proc="$root/proc" bash -ec '
		mount --rbind /dev "$0/dev"
		mount --bind -o ro "$1" "$0$1"
		exec /usr/sbin/chroot "$0" env -i HOME=/root LC_ALL=C.UTF-8 \
			PATH=/usr/local/bin:/usr/sbin:/usr/bin "${@:2}"' "$root" "$kernel_tree" "$@"
}

# The rest serves the kernel headers, DKMS's signing and the tests themselves.
root_packages() {
	(cd scripts/packages && sed 's/#.*//' "$@")
	echo adduser dkms libelf1 man-db openssl systemd udev
}

# make_root GROUP...: with those groups of scripts/packages, from our apt sources.
make_root() {
	local sources

	mapfile -t sources < <(find /etc/apt -path '/etc/apt/sources.list*' \
		\( -name '*.list' -o -name '*.sources' \) -size +0)
	unshare --mount mmdebstrap --mode=root --variant=essential \
		--include="$(root_packages "$@" | xargs)" bookworm "$root" "${sources[@]}" &&
		mkdir -p "$root$kernel_tree" "$root/lib/modules/$release" &&
		cp "$kernel_tree"/boot/config-* "$root/boot" &&
		find "$kernel_tree" -path "*/modules/$release/modules.*" \
			-exec cp -t "$root/lib/modules/$release" {} + &&
		ln -s "$headers" "$root/lib/modules/$release/build"
}

dkms_installed_a_signed_module() {
	in_root dkms status | grep "^twheel/$version, $release, .*: installed" &&
		in_root modinfo -k "$release" -F version twheel | grep -Fx "$version" &&
		in_root modinfo -k "$release" -F signer twheel | grep DKMS
}

# readme_block LANGUAGE: the first such block, from the example on.
readme_block() {
	sed -n '/^```c$/,$p' README.md |
		awk -v start='```'"$1" '/^```/ && inside { exit } inside; $0 == start { inside = 1 }'
}

# Inside the root, where no checkout is on any search path.
example_compiles_with_pkg_config_alone() {
	mkdir -p "$root/opt/example" &&
		readme_block c >"$root/opt/example/example.c" &&
		readme_block text | grep . >"$root/opt/example/expected" &&
		in_root sh -ec 'cd /opt/example
			gcc -Wall -Werror example.c $(pkg-config --cflags --libs twheel) -o shared
			gcc -static example.c $(pkg-config --static --cflags --libs twheel) -o static
			ldd shared | grep "libtwheel.so.1 => /"'
}

cplusplus_example_compiles() {
	cp userspace/examples/sessions.cc "$root/opt/example" &&
		in_root sh -ec 'cd /opt/example
			g++ -Wall -Werror sessions.cc $(pkg-config --cflags --libs twheel) -o sessions'
}

man_finds_every_page() {
	in_root man --where 4 twheel &&
		in_root man --where libtwheel twheel_insert twheelctl twheel-bench
}

# Without the compiler and the documents, which take long to unpack in emulation.
pack_root() {
	cp scripts/testing/tap.sh userspace/tests/install/guest* "$root/opt" &&
		tar -C "$root" -cf "$tmp/root.tar" --exclude='*.a' --exclude='./usr/bin/x86_64-*' \
			--exclude={./dev/*,./usr/include,./usr/lib/gcc,./usr/share/{doc,locale,man}} .
}

installed_module() {
	echo "$root/usr$(in_root modinfo -k "$release" -n twheel)"
}

# boot SCRIPT ARGUMENT...: one of those that pack_root brings, which prints its own plan.
boot() {
	pack_root &&
		scripts/vm --kernel "$kernel" --timeout 600 --with "$tmp/root.tar" \
			--module "$(installed_module)" sh -ec '
			mkdir /system
			tar -C /system -xf "$0"
			unshare -mpf chroot /system "$@"' "$tmp/root.tar" "/opt/$1" "${@:2}"
}

# run_guest WAY
run_guest() {
	in_root useradd --groups twheel member && in_root useradd stranger && boot guest "$1"
}

# Nothing is named after twheel, or lists its module. The group stays, as is usual.
nothing_is_left() {
	! find "$root"/{etc,usr,var/lib} -iname '*twheel*' | grep . &&
		! grep -r twheel "$root/lib/modules/$release"
}
