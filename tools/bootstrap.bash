# Shared by quickstart, check and .ci/run: installing what is missing, and building. Source it from the top folder.

missing=()

# want PACKAGE COMMAND...: the Debian package is needed unless the command succeeds.
want() {
    "${@:2}" >/dev/null 2>&1 || missing+=("$1")
}

want_programs() {
    local program
    for program; do want "$program" command -v "$program"; done
}

want_build_tools() {
    want_programs make pkg-config
    if [[ ! -e man/evener.1 || -e .git ]]; then # not a tarball
        want_programs autoconf automake help2man
        want libtool command -v libtoolize
    fi
    want gcc command -v "${CC:-gcc}"
    want libc6-dev "${CC:-gcc}" -E -include stdio.h -x c /dev/null
    want libopenmpi-dev "${MPICC:-mpicc}" -E -include mpi.h -x c /dev/null
    want openmpi-bin command -v mpirun
    want libopenblas-dev pkg-config --exists openblas
    want libgsl-dev pkg-config --exists gsl
    want libhwloc-dev pkg-config --exists 'hwloc >= 2.1'
    want libjansson-dev pkg-config --exists jansson
}

want_test_tools() {
    want_programs bats gfortran jq python3
    want libcmocka-dev pkg-config --exists cmocka
    want python3-numpy /usr/bin/python3 -c 'import numpy'
    want procps command -v pgrep
    want iproute2 env PATH="$PATH:/usr/sbin:/sbin" tc -V
}

install_missing() {
    ((${#missing[@]})) || return 0
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    if ! command -v apt-get >/dev/null || ! command -v "${apt[0]}" >/dev/null; then
        echo "$0: these Debian packages, or their like, are missing; have them installed: ${missing[*]}" >&2
        return 1
    fi
    echo "$0: installing ${missing[*]}" >&2
    # One broken source makes the update fail, though the packages may well be there.
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 && missing=()
}

# configure_in FOLDER [OPTION...]: without options, a folder keeps those that it was configured with.
configure_in() {
    local top=$PWD
    [[ -x configure ]] || autoreconf -i >&2 || return
    mkdir -p "$1" && (
        cd "$1" || exit
        if (($# == 1)) && [[ -x config.status ]]; then
            ./config.status --quiet --recheck
        else
            "$(realpath --relative-to=. "$top")/configure" --quiet "${@:2}"
        fi
    ) >&2
}

build() {
    configure_in "$@" && make -s -C "$1" -j"$(nproc)" >&2
}

# run_tests FOLDER TARGET [VARIABLE=VALUE...]: one more at once than there are cores, since some mostly wait.
run_tests() {
    make -s -C "$1" -j$(($(nproc) + 1)) VERBOSE=1 "${@:2}"
}
