# shellcheck shell=bash
# What ./verify runs in a new Debian system: the checkout is at /mnt, and its repository at /srv.

install_packages() {
	apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

prints() {
	"${@:2}" >output
	grep -m 1 -- "$1" output
}

clone() {
	install_packages git
	git config --global safe.directory /srv
	git clone -q --no-checkout file:///srv tracelight
	git -C tracelight checkout -q "$COMMIT"
}

trace_any_program() {
	tracelight record -o any -i default -i heap -i locks -- sort -o /dev/null /etc/passwd
	prints 'syscall_entry_openat.*"/etc/passwd"' tracelight print any
	prints sort tracelight report heap any
	prints openat tracelight sql any 'SELECT name FROM syscalls'
	prints unchanged tracelight diff syscalls any any
	prints pass tracelight check --max heap.peak=64G any
	tracelight pack -o any.tar.zst any
	prints token timeout --preserve-status 5 tracelight ui --no-open any
}

trace_own_program() {
	local flags
	read -ra flags < <(pkg-config --cflags --libs tracelight)
	cc "$1/share/doc/tracelight/examples/word_count.c" "${flags[@]}" -o word_count
	tracelight record -o own -e '*' --syscalls -- ./word_count /etc/passwd
	prints words:count_begin tracelight print own
	prints read tracelight report syscalls own
	prints took tracelight why --span count own
}

# The README's first command, for a user who has only git and sudo.
check_demo() {
	install_packages sudo
	useradd --create-home newcomer
	echo 'newcomer ALL=NOPASSWD: ALL' >/etc/sudoers.d/newcomer
	cd ~newcomer || return
	clone
	chown -R newcomer: tracelight
	prints thumb runuser -u newcomer -- env PATH=/usr/bin tracelight/dev demo
}

build_packages() {
	clone
	tracelight/dev package
}

check_packages() {
	local packages=/mnt/build/verify/$SUITE/packages
	install_packages "$packages"/{tracelight,libtracelight0}_*.deb
	trace_any_program

	install_packages "$packages"/libtracelight-dev_*.deb gcc pkg-config make cmake man-db
	trace_own_program /usr
	[[ -z $(readelf -d word_count | sed -n /PATH/p) ]]
	cmake -S /mnt/tests/programs/release/cmake -B with-cmake && make -sC with-cmake
	tracelight record -o cmake -e '*' -- with-cmake/shared 1 3
	prints 'n = 2' tracelight print cmake
	prints --subbuf-size man tracelight record

	apt-get purge -y -qq tracelight libtracelight0 libtracelight-dev >/dev/null
	[[ -z $(find /usr -iname '*tracelight*') ]]
}

check_clone() {
	clone
	prints thumb tracelight/dev demo
	tracelight/dev install ~/.local
	mv tracelight away
	(
		export PATH=~/.local/bin:$PATH PKG_CONFIG_PATH=~/.local/lib/pkgconfig
		trace_any_program
		trace_own_program ~/.local
	)
	mv away tracelight
	tracelight/dev test
}

# The whole program, where the tests cross-build only the library.
check_aarch64() {
	local libraries arm=(qemu-aarch64 arm/bin/tracelight) flags
	clone
	dpkg --add-architecture arm64
	apt-get update -qq
	mapfile -t libraries < <(sed -n '/^\(SMALL\|BUILD\)_PACKAGES/,/)$/p' tracelight/dev | grep -o '[^ (	]*-dev\b')
	install_packages "${libraries[@]/%/:arm64}" crossbuild-essential-arm64 qemu-user \
		cmake ninja-build pkg-config clang python3 npm
	cmake -S tracelight -B build -G Ninja --toolchain cmake/aarch64.cmake
	cmake --build build
	ctest --test-dir build -j "$(nproc)" --output-on-failure
	cmake --install build --prefix ~/arm >/dev/null

	read -ra flags < <(PKG_CONFIG_PATH=~/arm/lib/pkgconfig pkg-config --cflags --libs tracelight)
	aarch64-linux-gnu-gcc tracelight/examples/word_count.c "${flags[@]}" -o word_count
	"${arm[@]}" record -o own -- qemu-aarch64 ./word_count /etc/passwd
	prints words:count_begin "${arm[@]}" print own
	prints words:count "${arm[@]}" report spans own
	prints 'only on x86-64' "${arm[@]}" doctor
}
