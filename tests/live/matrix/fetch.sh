#!/bin/bash
# Usage: fetch.sh DIR
# Puts what the matrix runs against into DIR, except what is there already:
#   debug/MAJOR, stripped/MAJOR   libgomp.so.1 of each GCC release, with DWARF and without
#   .../aarch64-MAJOR             the same for aarch64
#   .../altered                   a libgomp whose structs have extra members
#   .../unoptimized, protected, unrolled   ones whose spin loops are compiled in other ways
#   glibc/VERSION                 the root of a system with an older glibc
#   debian/SUITE                  the glibc and libgomp of a newer Debian, also for cross targets
#   aarch64                       Check, for the cross-built unit tests
#   slurm                         Debian's Slurm
#   gdb, gdb-12                   a recent GDB, and the oldest that is supported
#   openmpi-5, mpich-4, mpich-5   conda-forge's builds of MPI
#   debian-mpich                  Debian's MPICH: installing it would change the system's mpicc
#   python/VERSION                each CPython that is read; with a t, its free-threaded build
#   sklearn                       Python with scikit-learn, LightGBM and pytest, on libgomp
set -euo pipefail

releases=(7.5.0 8.5.0 9.5.0 10.3.0 11.4.0 12.4.0 13.4.0 14.3.0 15.2.0 16.2.0)
aarch64_releases=(16.2.0)
pythons=(3.9 3.10 3.11 3.12 3.13 3.14 3.13t 3.14t)
glibcs=(2.17 2.28)
# trixie has glibc 2.41, and sid whichever is the newest.
suites=(trixie sid)

die() {
    echo "fetch.sh: $*" >&2
    exit 1
}

[ $# = 1 ] || die "name the directory to fill"
mkdir -p "$1"
cd "$1"
mkdir -p debug stripped glibc debian
work=$(mktemp -d "$PWD/work.XXXXXX")
trap 'rm -rf "$work"' EXIT

# conda PREFIX ARGUMENT...
conda() {
    command -v micromamba >/dev/null ||
        die "older builds of libgomp come from conda-forge; install micromamba and try again"
    echo "Fetching ${*: -1}"
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

# keep NAME LIBRARY STRIP: the stripped copy appears last, and says that both are complete.
keep() {
    install -D "$2" "debug/$1/libgomp.so.1"
    mkdir "$work/stripped"
    "$3" --strip-all -o "$work/stripped/libgomp.so.1" "$2"
    mv "$work/stripped" "stripped/$1"
}

# fetch_libgomp NAME VERSION PLATFORM STRIP
fetch_libgomp() {
    [ ! -d "stripped/$1" ] || return 0
    conda "$work/$1" --platform "$3" --no-deps "libgomp=$2"
    keep "$1" "$work/$1/lib/libgomp.so.1.0.0" "$4"
}

# copy_libgomp NAME: puts configured sources into $work/NAME, to be built in its build/.
copy_libgomp() {
    local tarballs=(/usr/src/gcc-12/gcc-12*.tar.xz)
    [ -e "${tarballs[0]}" ] || die "the $1 libgomp is built from the package gcc-12-source"
    echo "Building an $1 libgomp"
    if [ ! -d "$work/gcc" ]; then
        mkdir -p "$work/gcc/build"
        tar -xf "${tarballs[0]}" -C "$work/gcc" --strip-components=1 --exclude=testsuite \
            --wildcards --no-wildcards-match-slash \
            '*/libgomp' '*/include' '*/config*' '*/gcc/BASE-VER' '*/*.sh' '*/install-sh' \
            '*/missing' '*/depcomp' '*/compile'
        sed -i 's| testsuite/[A-Za-z0-9_.:/-]*||g' "$work/gcc/libgomp/configure"
        (cd "$work/gcc/build" &&
            ../libgomp/configure --disable-multilib --disable-static --disable-werror \
                --disable-dependency-tracking CFLAGS='-g -O1' FC=no && make config.h) \
            >"$work/log" 2>&1 || die "libgomp did not configure: $(tail -n 20 "$work/log")"
    fi
    cp -a "$work/gcc" "$work/$1"
}

# make_libgomp NAME FLAGS TARGET...
make_libgomp() {
    make -C "$work/$1/build" -j "$(nproc)" CFLAGS="-g -pthread $2" "${@:3}" >"$work/log" 2>&1 ||
        die "the $1 libgomp did not build: $(tail -n 20 "$work/log")"
}

# Adds a member at the start or in the middle of the structs that matter most.  The files that
# the layout check reads are not optimized, as in a build for debugging.
build_altered() {
    [ ! -d stripped/altered ] || return 0
    copy_libgomp altered
    sed -E -i -e '/^struct gomp_(thread|task|team_state|taskgroup)$/{n;a long added[3];' -e '}' \
        -e '/^  gomp_barrier_t barrier;$/i long added[16];' "$work/altered/libgomp/libgomp.h"
    make_libgomp altered -O0 parallel.lo task.lo
    make_libgomp altered -O1 libgomp.la
    keep altered "$work/altered/build/.libs/libgomp.so.1.0.0" strip
}

# recompile NAME FLAGS OBJECT...: keeps the unoptimized libgomp, with these compiled anew.
recompile() {
    (cd "$work/unoptimized/build" && rm -f "${@:3}")
    make_libgomp unoptimized "$2" libgomp.la
    rm -rf "stripped/$1"
    keep "$1" "$work/unoptimized/build/.libs/libgomp.so.1.0.0" strip
}

build_spin_variants() {
    [ ! -d stripped/unrolled ] || return 0
    local spinning=(bar.lo mutex.lo sem.lo ptrlock.lo ordered.lo)
    copy_libgomp unoptimized
    recompile unoptimized -O0 "${spinning[@]}"
    recompile protected '-O0 -fstack-protector-all' "${spinning[@]}"
    recompile unrolled '-O3 -funroll-loops -march=native' "${spinning[@]}" parallel.lo
}

# unpack DIRECTORY SOURCES ARCHITECTURE PACKAGE...: with package lists of its own, so that the
# system gains no foreign architecture or suite.  SOURCES is a line for apt, or "" for the system's.
unpack() {
    local directory=$1 sources=$2 architecture=$3 state package
    shift 3
    state=$(mktemp -d "$work/apt.XXXXXX")
    local apt=(apt-get -qq -o "APT::Architecture=$architecture"
        -o "APT::Architectures=$architecture" -o "APT::Sandbox::User=$(id -un)"
        -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status"
        -o "Dir::Cache=$state" -o Acquire::Languages=none)
    if [ -n "$sources" ]; then
        echo "$sources" >"$state/sources.list"
        apt+=(-o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=-)
    fi
    mkdir -p "$state/lists/partial"
    touch "$state/status"
    (cd "$state" && "${apt[@]}" update && "${apt[@]}" download "$@") || return 1
    for package in "$state"/*.deb; do
        dpkg-deb --extract "$package" "$state/root" || return 1
    done
    mv "$state/root" "$directory"
}

fetch_aarch64_check() {
    [ ! -d aarch64 ] || return 0
    echo "Fetching Check for aarch64"
    unpack aarch64 "" arm64 check libsubunit{0,-dev} ||
        die "apt's sources have no arm64 packages; add one that has, such as Ubuntu's ports"
}

# Where this system gets its own release of Debian.
debian_mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --no-release-info --format '$(REPO_URI)' \
        "Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" | sed -n 1p
}

# fetch_suite SUITE
fetch_suite() {
    [ ! -d "debian/$1" ] || return 0
    echo "Fetching the glibc and libgomp of Debian $1"
    local key=/usr/share/keyrings/debian-archive-keyring.gpg
    unpack "debian/$1" "deb [signed-by=$key] ${DEBIAN_MIRROR:-$(debian_mirror)} $1 main" amd64 \
        {libc6,libgomp1,libgcc-s1}{,-arm64-cross,-ppc64el-cross} ||
        die "apt found no Debian $1; set DEBIAN_MIRROR to the address of a Debian mirror," \
            "and install a current debian-archive-keyring"
}

# fetch_environment NAME SPECIFICATION...: a conda environment cannot be moved, so a stamp says
# that it is complete.
fetch_environment() {
    [ ! -e "$1/complete" ] || return 0
    rm -rf "$1"
    conda "$PWD/$1" "${@:2}"
    touch "$1/complete"
}

fetch_debian_mpich() {
    [ ! -d debian-mpich ] || return 0
    echo "Fetching Debian's MPICH"
    unpack debian-mpich "" amd64 mpich libmpich12 libmpich-dev libslurm38 ||
        die "apt's sources have no MPICH"
}

# Unpacked, since installing it would start its daemons.
fetch_slurm() {
    [ ! -d slurm ] || return 0
    echo "Fetching Debian's Slurm"
    unpack slurm "" "$(dpkg --print-architecture)" slurm{ctld,d,-client,-wlm-basic-plugins} ||
        die "apt's sources have no Slurm"
}

for version in "${releases[@]}"; do
    fetch_libgomp "${version%%.*}" "$version" linux-64 strip
done
for version in "${aarch64_releases[@]}"; do
    fetch_libgomp "aarch64-${version%%.*}" "$version" linux-aarch64 aarch64-linux-gnu-strip
done
for version in "${glibcs[@]}"; do
    [ ! -d "glibc/$version" ] || continue
    conda "$work/glibc-$version" --no-deps "sysroot_linux-64=$version"
    mv "$work/glibc-$version/x86_64-conda-linux-gnu/sysroot" "glibc/$version"
done
for suite in "${suites[@]}"; do
    fetch_suite "$suite"
done
fetch_environment gdb gdb
fetch_environment gdb-12 gdb=12.1
# The builds that are called external_* are empty.
fetch_environment openmpi-5 'openmpi=5.0.*=h*'
fetch_environment mpich-4 'mpich=4.3.*=h*'
fetch_environment mpich-5 'mpich=5.0.*=h*'
for version in "${pythons[@]}"; do
    # A build's name ends in its ABI, such as cp314t, or before 3.13 in cpython.
    case $version in
    3.9 | 3.1[0-2]) build=cpython ;;
    *) build=cp${version/./} ;;
    esac
    fetch_environment "python/$version" "python=${version%t}.*=*_$build"
done
fetch_environment sklearn python=3.12 '_openmp_mutex=*=*_gnu' pytest lightgbm scikit-learn
fetch_debian_mpich
fetch_slurm
build_altered
build_spin_variants
fetch_aarch64_check
