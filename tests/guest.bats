# What linking libevener, and its loading of a BLAS, may not do to a program.
load common
load dropin/common

GUEST=$BATS_FILE_TMPDIR/guest

setup_file() {
    [[ $OPENBLAS ]] || { lacking "needs OpenBLAS" || return 0; }
    echo 'void step(const char *name) {}' >"$BATS_FILE_TMPDIR/none.c"
    compile "$GUEST" guest "$BATS_FILE_TMPDIR/none.c" "${LIBEVENER[@]}"
}

# limited KIB COMMAND...
limited() {
    (ulimit -v "$1" && OPENBLAS_NUM_THREADS=2 exec timeout -k 5 60 "${@:2}")
}

@test "the libraries that OpenBLAS needs keep the program's malloc" {
    # AddressSanitizer cannot start beside another malloc.
    [[ -z $RUNTIME ]] || return 0
    echo 'void *__libc_malloc(unsigned long); void *malloc(unsigned long n) { return __libc_malloc(n); }' |
        cc -shared -fPIC -o malloc.so -xc -
    LD_PRELOAD=$PWD/malloc.so LD_DEBUG=bindings LD_DEBUG_OUTPUT=bound \
        "$GUEST" engine:backend=openblas,gpus=none product
    run -0 grep "binding file .*libgfortran.* \`malloc'" bound.*
    says "to $PWD/malloc.so"
}

@test "a module gets its own BLAS, though the engine has loaded one of the same soname" {
    soname=$(objdump -p "$OPENBLAS" | awk '$1 == "SONAME" { print $2 }')
    compile "$soname" named -shared -fPIC -DNAME='"its own"' -Wl,-soname,"$soname"
    echo 'void dgemm_(void); void call(void) { dgemm_(); }' |
        cc -shared -fPIC -o module.so -xc - -xnone "./$soname" -Wl,--disable-new-dtags,-rpath,"$PWD"
    LD_PRELOAD=$RUNTIME run -0 "$GUEST" engine:backend=openblas,gpus=none product call:./module.so product
    [ "$output" = "its own" ]
}

@test "under a limit on the address space, a product is made or refused" {
    # AddressSanitizer cannot start under such a limit.
    [[ -z $RUNTIME ]] || return 0
    run limited 100000 "$GUEST" engine:backend=openblas,gpus=none product
    refused "OpenBLAS needs" "ulimit -v"
    for kib in {150..450..30}000; do
        run limited "$kib" "$GUEST" engine:backend=openblas,gpus=none product
        ((status == 0)) || refused "ulimit -v"
    done
    run -0 limited 1000000 "$GUEST" engine:backend=openblas,gpus=none product
}

@test "so it is by evener multiply" {
    [[ -z $RUNTIME ]] || return 0
    printf '%s\n' '%%MatrixMarket matrix array real general' '300 300' >ones.mtx
    seq 90000 | sed 's/.*/1/' >>ones.mtx
    run limited 200000 "$EVENER" multiply --backend openblas --gpus none --threads 2 ones.mtx ones.mtx -o c.mtx
    refused "ulimit -v"
    run -0 limited 1000000 "$EVENER" multiply --backend openblas --gpus none --threads 2 ones.mtx ones.mtx -o c.mtx
    [ "$(awk "NF == 1 && \$1 == 300" c.mtx | wc -l)" = 90000 ]
}

@test "the libraries bring no BLAS into the program's scope" {
    echo 'int main(void) { return dlsym(RTLD_DEFAULT, "cblas_dgemm") || dlsym(RTLD_DEFAULT, "dgemm_"); }' |
        cc -D_GNU_SOURCE -include dlfcn.h -o look -xc - -xnone -Wl,--no-as-needed "${LIBEVENER[@]}" \
            "$BUILD/lib/.libs/libevener_mpi.so" -ldl
    LD_PRELOAD=$RUNTIME ./look
    LD_PRELOAD=$RUNTIME:$OPENBLAS run -1 ./look
}

@test "where there is no GPU, cuBLAS is not loaded" {
    CUDA_VISIBLE_DEVICES='' LD_PRELOAD=$RUNTIME LD_DEBUG=files LD_DEBUG_OUTPUT=loaded "$GUEST" engine: product
    grep -q backend_ loaded.*
    run -1 grep -i cublas loaded.*
}

@test "a limit on the size of files does not touch a product" {
    (ulimit -f 1024 && LD_PRELOAD=$RUNTIME exec "$GUEST" "engine:backend=$GPU_BACKEND,gpus=0" product)
    (ulimit -f 1024 && LD_PRELOAD=$RUNTIME exec "$GUEST" "engine:$ALWAYS,gpus=0" product)
}

@test "the threads of the engine's BLAS take none of the program's signals" {
    OPENBLAS_NUM_THREADS=2 LD_PRELOAD=$RUNTIME "$GUEST" engine:gpus=none product signals
}

@test "opening an engine does not move the calling thread, even for a moment" {
    echo 'int sched_setaffinity(void) { __builtin_trap(); }' | cc -shared -fPIC -o still.so -xc -
    OPENBLAS_NUM_THREADS=1 LD_PRELOAD=$RUNTIME:$PWD/still.so "$GUEST" engine:gpus=none product
}

@test "under OMP_PROC_BIND, the engine's threads have all the CPUs that the program was given" {
    (($(nproc) > 1)) || skip "needs two CPUs"
    compile bound guest "$BATS_FILE_TMPDIR/none.c" "${LIBEVENER[@]}" -lgomp
    OMP_PROC_BIND=true OMP_PLACES=threads LD_PRELOAD=$RUNTIME run -0 ./bound "engine:$ALWAYS,gpus=0,measure=no,threads=3" product bindings
    all=$(grep Cpus_allowed_list /proc/self/status)
    [ "${lines[0]}" != "$all" ]
    (($(grep -cxF "$all" <<<"$output") >= 2))
}
