# For tests that load our libraries into programs that were built without them.
# shellcheck disable=SC2034,SC2154 # bats sets output; the tests use the paths
DROPIN=$BUILD/lib/.libs/libevener_blas.so.0
DEBIAN_LIBRARIES=/usr/lib/$(cc -print-multiarch)
NETLIB=${BLAS_TESTERS:-$DEBIAN_LIBRARIES/blas}
ALWAYS=offload=always,backend=$GPU_BACKEND

# A sanitized library needs its runtime loaded before libc, and others' leaks are not ours.
RUNTIME=$(ldd "$DROPIN" | awk '/libasan/ { print $3 }')
export ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:allocator_may_return_null=1

# The value of a variable of the Makefile.
configured() {
    sed -n "s/^$1 = //p" "$BUILD/Makefile"
}

OPENBLAS=$(configured OPENBLAS_FILE)
LIBEVENER=("$BUILD/lib/.libs/libevener.so" "-Wl,-rpath,$BUILD/lib/.libs")

# compile OUTPUT SOURCE FLAG...
compile() {
    cc -D_GNU_SOURCE -pthread -I"$SOURCE/include" -I"$SOURCE/lib" -o "$1" "$SOURCE/tests/dropin/$2.c" \
        -Wl,--no-as-needed "${@:3}" -lm -ldl
}

# preloaded OPTIONS COMMAND...
preloaded() {
    timeout -k 5 240 env EVENER_OPTIONS="$1" EVENER_VERBOSE="${EVENER_VERBOSE-1}" LD_PRELOAD="$DROPIN:$RUNTIME" "${@:2}"
}

# The last `run` printed so many lines that match this pattern.
counts() {
    [[ $(grep -c -- "$2" <<<"$output") == "$1" ]] || {
        printf 'expected %s times: %s\ngot: %s\n' "$1" "$2" "$output"
        return 1
    }
}

# The drop-in has just these names and the hook that tells it of new objects, and needs only libc.
exports_only() {
    run -0 nm -D --defined-only --format=just-symbols "$DROPIN"
    [ "$(sort <<<"$output" | xargs)" = "$(printf '%s\n' __gmon_start__ "$@" | sort | xargs)" ]
    run -0 objdump -p "$DROPIN"
    run -1 grep -Ev '^(libc|libdl|libpthread|libasan|libubsan|ld-.*)\.so' < <(awk '/NEEDED/ { print $2 }' <<<"$output")
}
