load common
load dropin/common

WIDE=${BLAS64:-$DEBIAN_LIBRARIES/blas64/libblas64.so.3}
CALLER=$BATS_FILE_TMPDIR/caller
LOADER=$BATS_FILE_TMPDIR/loader
SLOW=$BATS_FILE_TMPDIR/libslow.so

# module OUTPUT BLAS FLAG...
module() {
    compile "$1" caller -shared -fPIC "$2" -Wl,-rpath,"${2%/*}" "${@:3}"
}

setup_file() {
    [[ $OPENBLAS ]] || { lacking "needs OpenBLAS" || return 0; }
    compile "$CALLER" caller "$OPENBLAS" -Wl,-rpath,"${OPENBLAS%/*}"
    compile "$LOADER" loader
    compile "$SLOW" slow -shared -fPIC "$OPENBLAS" -Wl,-rpath,"${OPENBLAS%/*}"
}

mock_engine() {
    cp -L "$DROPIN" .
    DROPIN=$PWD/${DROPIN##*/}
    compile libevener.so.0 mock -shared -fPIC
}

@test "it exports the names that every BLAS has, and needs only libc" {
    routines=({s,d,c,z}{gemm,symm,syrk,syr2k,trmm,trsm} {c,z}{hemm,herk,her2k})
    exports_only "${routines[@]/#/cblas_}" "${routines[@]/%/_}"
}

@test "with no configuration, model or GPU, the program's BLAS answers in silence" {
    run -0 env CUDA_VISIBLE_DEVICES= LD_PRELOAD="$DROPIN:$RUNTIME" "$CALLER" small large fork large large-cblas
    [ -z "$output" ]
    [ ! -e cache ]
    CUDA_VISIBLE_DEVICES='' run -0 preloaded "" "$CALLER" small large fork large
    [[ ${lines[0]} == *"dgemm_ m=410 n=410 k=410"*"own BLAS: the engine is opening" ]]
    [[ ${lines[2]} == *"own BLAS: there is no GPU" ]]
}

@test "with an empty cache it measures the GPU beside the program, each type in turn, unless told not to" {
    run -0 preloaded "backend=$GPU_BACKEND,gpus=0,measure=no" "$CALLER" large fork large
    [[ ${lines[-1]} == *"own BLAS: the GPUs have no model"* ]]
    [ ! -e cache ]
    run -0 preloaded "backend=$GPU_BACKEND,gpus=0" "$CALLER" large fork large-single
    sed -n 's/^# type: //p' cache/evener/devices/*.model | sort | xargs | diff - <(echo d s)
}

@test "through the engine, beta = 0 does not read C, alpha = 0 does not read A or B, and k = 0 scales C" {
    run -0 preloaded "$ALWAYS" "$CALLER" small unread
    counts 8 'offloaded$'
    counts 32 'on the CPU: there is nothing to multiply$'
    run -0 preloaded offload=always,gpus=none "$CALLER" small unread
    counts 40 "on the CPU: there is no GPU"
}

@test "threads share the engine, and a forked child uses the program's BLAS" {
    run -0 preloaded "$ALWAYS" "$CALLER" threads fork small
    counts 40 'offloaded$'
    counts 1 "own BLAS: the process was forked"
}

@test "bad options get one message, and right answers" {
    for options in offload=always,colour=red:colour offload=sometimes:sometimes "backend=$GPU_BACKEND,mem=much:much" gpus:name=value; do
        EVENER_VERBOSE=0 run -0 preloaded "${options%:*}" "$CALLER" small large fork large large
        [[ ${#lines[@]} == 1 && $output == "evener: EVENER_OPTIONS: "*"${options#*:}"* ]]
    done
}

@test "the first call does not wait for the engine, but fork and exit do" {
    mock_engine
    run -0 preloaded "" "$CALLER" large large-cblas go
    counts 2 "own BLAS: the engine is opening"
    says "opened with"
    rm go
    run -0 preloaded "" "$CALLER" large go fork
    [[ ${lines[1]} == "opened with"* && ${lines[2]} == *forked ]]
    rm go
    LINGER=1 run -0 preloaded "" "$CALLER" large go fork
    [[ ${lines[2]} == "the thread ends" && ${lines[3]} == *forked ]]
}

@test "a first call that would take longer than opening waits for the engine, and small ones never load it" {
    mock_engine
    OMP_NUM_THREADS=1 run -0 preloaded "" "$CALLER" go huge
    says "own BLAS: the mock would gain"
    run -0 preloaded "" "$CALLER" go small threads
    [ -z "$output" ]
}

@test "the first child of a fork is told what the engine says of forks" {
    mock_engine
    FORK_NOTICE="no CUDA here" run -0 preloaded "" "$CALLER" fork large go fork fork
    counts 1 "^evener: no CUDA here$"
}

@test "the engine keeps to the threads that the program was limited to, but not to a bound caller's one core" {
    mock_engine
    OMP_NUM_THREADS=1 run -0 preloaded mem=1G "$CALLER" large go
    says "k=410 threads=1:"
    counts 1 "opened with mem=1G,threads=1$"
    OMP_NUM_THREADS=1 run -0 preloaded threads=3 "$CALLER" large
    counts 1 "opened with threads=3$"
    unset OMP_NUM_THREADS
    run -0 preloaded mem=1G taskset -c "$(awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" "$CALLER" large
    says "k=410 threads=1:"
    counts 1 "opened with mem=1G$"
}

@test "the engine's arithmetic sets off no traps" {
    mock_engine
    run -0 preloaded offload=always "$CALLER" go trap large
    says "own BLAS: the mock would gain inf"
}

@test "the program's BLAS is predicted from the calls that it was passed" {
    mock_engine
    RUNTIME=$RUNTIME:$SLOW run -0 preloaded "" "$CALLER" go large fork large
    awk '/would gain/ { found = $(NF - 1) >= 0.3 } END { exit !found }' <<<"$output"
}

@test "a Cholesky that stops at a bad pivot says nothing of the speed of the program's LAPACK" {
    python=$(python_with numpy) || skip "needs NumPy"
    mock_engine
    touch go
    run -0 preloaded "" "$python" -c "
import contextlib, os, numpy
for _ in range(3):
    with contextlib.suppress(numpy.linalg.LinAlgError):
        numpy.linalg.cholesky(-numpy.eye(900))
    os.wait() if os.fork() else os._exit(0)  # fork waits for the engine
"
    counts 2 "would gain"
    [ "$(grep "would gain" <<<"$output" | uniq | wc -l)" -eq 1 ]
}

@test "when the GPUs fail, the program's BLAS finishes with any beta, and each is reported once" {
    for fault in 1 40 90; do
        for steps in "add add" "add-cblas small"; do
            # shellcheck disable=SC2086 # two words
            EVENER_VERBOSE=0 EVENER_SIMULATED_FAULT=$fault run -0 preloaded \
                offload=always,backend=simulated,gpus=0:1,mem=200K "$CALLER" $steps
            counts 2 "^evener: GPU [01] has failed and is no longer used"
            counts 2 .
        done
    done
}

@test "under directed rounding, and under a limit of address space, the program's BLAS does the work" {
    run -0 preloaded "$ALWAYS" "$CALLER" upward small
    counts 8 "own BLAS: the program does not round to nearest"
    ulimit -v $((1 << 40))
    run -0 preloaded "backend=$GPU_BACKEND" "$CALLER" large
    says "own BLAS: ulimit -v is set"
}

@test "MPI ranks divide the GPUs" {
    EVENER_SIMULATED_FAULT=1 run -0 mpi -np 2 env EVENER_OPTIONS=offload=always,backend=simulated \
        LD_PRELOAD="$DROPIN:$RUNTIME" "$CALLER" small
    for gpu in 0 1 2 3; do counts 1 "GPU $gpu has failed"; done
}

@test "it may be linked, before a BLAS or with none" {
    compile with caller -no-pie -fno-pie "$DROPIN" "$OPENBLAS" -Wl,-rpath,"${DROPIN%/*}:${OPENBLAS%/*}"
    compile without caller -no-pie -fno-pie "$DROPIN" -Wl,-rpath,"${DROPIN%/*}"
    for program in ./with ./without; do
        LD_PRELOAD=$RUNTIME run -0 "$program" small large
        LD_PRELOAD=$RUNTIME EVENER_OPTIONS=$ALWAYS EVENER_VERBOSE=1 run -0 "$program" small
        counts 8 'offloaded$'
    done
}

@test "a CBLAS that calls dgemm_ is offered its product once" {
    [[ -e $NETLIB/libblas.so.3 ]] || skip "needs libblas3"
    module reference.so "$NETLIB/libblas.so.3"
    run -0 preloaded gpus=none "$LOADER" large-cblas ./reference.so
    [[ ${#lines[@]} == 1 && $output == *cblas_dgemm* ]]
}

@test "a library that names no BLAS gets that of the module that loaded it" {
    [[ -e $NETLIB/libblas.so.3 ]] || skip "needs libblas3"
    compile bare.so caller -shared -fPIC
    cc -shared -o outer.so -Wl,--no-as-needed "$PWD/bare.so" "$NETLIB/libblas.so.3" -Wl,-rpath,"$NETLIB"
    # Only for a BLAS that reports no thread count is this variable taken at its word.
    OMP_NUM_THREADS=777 run -0 preloaded gpus=none "$LOADER" large ./outer.so
    says threads=777
}

@test "modules keep their own BLAS, with integers of 32 and 64 bits under the same names" {
    [[ -e $WIDE ]] || skip "needs libblas64-3"
    module narrow.so "$OPENBLAS"
    module wide.so "$WIDE" -DINTEGER=long
    for modules in "./narrow.so ./wide.so" "./wide.so ./narrow.so"; do
        # shellcheck disable=SC2086 # two words
        run -0 preloaded "" "$LOADER" small $modules
    done
    run -0 preloaded "$ALWAYS" "$LOADER" small ./narrow.so ./wide.so
    counts 16 'offloaded$'
}

@test "a 32-bit module keeps its BLAS when a 64-bit one is made global later" {
    [[ -e $WIDE ]] || skip "needs libblas64-3"
    module narrow.so "$OPENBLAS"
    GLOBAL=$WIDE run -0 preloaded "$ALWAYS" "$LOADER" small ./narrow.so
    counts 8 'offloaded$'
    GLOBAL=$WIDE run -0 preloaded "" "$LOADER" small ./narrow.so
}

@test "the engine's OpenBLAS and the program's 64-bit one leave each other alone" {
    local blas=${OPENBLAS64:-$DEBIAN_LIBRARIES/libopenblas64.so.0}
    [[ -e $blas ]] || skip "needs libopenblas64-0-pthread"
    compile wide caller -DINTEGER=long "$blas" -Wl,-rpath,"${blas%/*}"
    run -0 preloaded offload=always,gpus=none ./wide small unread large
    counts 41 "on the CPU: there is no GPU"
    run -0 preloaded gpus=none ./wide small large fork large-cblas
    says "own BLAS: there is no GPU"
}

@test "a 64-bit size is read whole, and passed on whole" {
    [[ -e $WIDE ]] || skip "needs libblas64-3"
    cat >huge.c <<'END'
void dgemm_(char *, char *, long *, long *, long *, double *, double *, long *, double *, long *, double *, double *, long *);
void cblas_dgemm(int, int, int, long, long, long, double, double *, long, double *, long, double, double *, long);
int main(void)
{
    long one = 1, k = 1L << 32;
    double zero = 0, two = 2, c = 7;
    dgemm_("N", "N", &one, &one, &k, &zero, 0, &one, 0, &k, &two, &c, &one);
    cblas_dgemm(102, 111, 111, 1, 1, k, 0, 0, 1, 0, k, 2, &c, 1);
    return c != 28;
}
END
    cc -o huge huge.c "$WIDE" -Wl,-rpath,"${WIDE%/*}"
    run -0 preloaded gpus=none ./huge
    counts 2 "k=4294967296"
}

@test "evener exec caches models for the four types, and they decide what is offloaded" {
    LD_PRELOAD=$RUNTIME EVENER_OPTIONS=offload=auto,mem=64M run -0 "$EVENER" exec -v --backend "$GPU_BACKEND" --gpus 0 \
        --offload always -- "$CALLER" small
    counts 8 'offloaded$'
    LD_PRELOAD=$RUNTIME run -0 "$EVENER" exec --backend "$GPU_BACKEND" --gpus 0 true
    [ -z "$output" ]
    [ "$(grep -rlx "# backend: $GPU_BACKEND" cache | xargs sed -n 's/^# type: //p' | sort | xargs)" = "c d s z" ]
    before=$(find cache -type f -printf '%p %T@\n' | sort)
    LD_PRELOAD=$RUNTIME run -0 "$EVENER" exec -o "backend=$GPU_BACKEND,gpus=0,mem=64M" true
    [ "$(find cache -type f -printf '%p %T@\n' | sort)" = "$before" ]
    LD_PRELOAD=$RUNTIME LD_DEBUG=files LD_DEBUG_OUTPUT=loaded "$EVENER" exec --backend "$GPU_BACKEND" --gpus 0 "$CALLER" small
    grep -q libevener_blas loaded.*
    run -1 grep backend_ loaded.*

    for case in "1e11:offloaded" "1e5:would be no faster"; do
        sed -i -E "s/^(# rate.(product|upload|download)):.*/\\1: ${case%:*}/" cache/evener/devices/*.model
        RUNTIME=$RUNTIME:$SLOW run -0 preloaded "backend=$GPU_BACKEND,gpus=0,measure=no" "$CALLER" large fork add
        counts 3 "gemm.* m="
        [[ ${lines[-1]%%; so far int8=*} == *"${case#*:}" ]]
    done
}

@test "evener exec overrides the GPUs of EVENER_OPTIONS under either name, and a GPU with no room leaves C to the BLAS" {
    LD_PRELOAD=$RUNTIME EVENER_OPTIONS=gpus=none run -0 "$EVENER" exec -v --backend "$GPU_BACKEND" -o g=0 \
        --offload always -- "$CALLER" small
    counts 8 'offloaded$'
    run -0 preloaded "backend=$GPU_BACKEND,gpus=0,offload=always,mem=8" "$CALLER" add
    says "no room"
}

@test "damaged models are passed over, and evener exec measures again" {
    measure() { LD_PRELOAD=$RUNTIME "$EVENER" exec --backend "$GPU_BACKEND" --gpus 0 true; }
    measure
    sed -i 's/^# rate.product:.*/# rate.product: nan/' cache/evener/devices/*.model
    run -0 preloaded "backend=$GPU_BACKEND,gpus=0,measure=no" "$CALLER" large fork add
    counts 0 'offloaded$'
    measure
    run -1 grep -r 'rate.product: nan' cache
}

@test "evener exec says once that the cache cannot keep the models, and runs the program" {
    touch cache
    LD_PRELOAD=$RUNTIME run -0 "$EVENER" exec --backend "$GPU_BACKEND" --gpus 0 -- "$CALLER" small
    counts 1 "cannot be kept.*cache/evener: Not a directory"
    counts 1 .
}

@test "evener exec starts a program that was built with AddressSanitizer" {
    compile sanitized caller -fsanitize=address "$OPENBLAS" -Wl,-rpath,"${OPENBLAS%/*}"
    ASAN_OPTIONS=detect_leaks=0 run -0 "$EVENER" exec -v --gpus none -- ./sanitized small large
    says "dgemm_ m=410"
    ASAN_OPTIONS=detect_leaks=0 run -0 "$EVENER" exec -v --gpus none --offload always -- ./sanitized small large
    counts 9 "^evener: .*gemm"
}

@test "evener exec passes on arguments, other preloads and the status, and refuses bad options" {
    # shellcheck disable=SC2016 # the inner shell expands them
    LD_PRELOAD=$RUNTIME:libm.so.6 run -7 "$EVENER" exec --gpus none sh -c 'echo "$1 $LD_PRELOAD"; exit 7' sh --help
    [[ $output == "--help /"*/libevener_blas.so.0:*/libevener_scalapack.so.0:*libm.so.6 ]]
    run -127 "$EVENER" exec --gpus none ./missing
    says "./missing: No such file"
    run "$EVENER" exec -o colour=red touch ran
    refused colour
    EVENER_OPTIONS=gpus run "$EVENER" exec touch ran
    refused EVENER_OPTIONS
    [ ! -e ran ]
    run "$EVENER" exec
    refused "name a program"
}
