load common
load dropin/common

DROPIN=$BUILD/lib/.libs/libevener_scalapack.so.0
TESTERS=${PBLAS_TESTERS:-$DEBIAN_LIBRARIES/scalapack/openmpi-tests/PBLAS}
PROGRAM=$BUILD/tests/scalapack
BENCH=$BUILD/bench/pdgemm
export OPENBLAS_NUM_THREADS=1 OMPI_MCA_mpi_yield_when_idle=1

# row NAME VALUE...
row() {
    echo "${*:2} values of $1"
}

# random_row NAME LEAST MOST
random_row() {
    local i values=()
    for ((i = 0; i < 12; i++)); do values+=($(($2 + RANDOM % ($3 - $2 + 1)))); done
    row "$1" "${values[@]}"
}

# Twelve problems in place of the tester's own four: any forms, blocks, offsets and sources, with copies (-1).
random_problems() {
    local name matrix
    RANDOM=$1
    echo 12
    row DIAG \'{N,N,U,N,U,U}{,}\'
    row SIDE \'{L,R}\' \'{L,R}\' \'{R,L}\' \'{R,L}\' \'{L,R}\' \'{R,L}\'
    row TRANSA \'{N,T,C,N}{,,}\'
    row TRANSB \'{N,T,C}\' \'{N,T,C}\' \'{N,T,C}\' \'{N,T,N}\'
    row UPLO \'{U,L,U,L,U,L}{,}\'
    for name in M N K; do random_row $name 1 20; done
    for matrix in A B C; do
        for name in M N; do random_row ${name}_$matrix 28 33; done
        for name in IMB INB MB NB; do random_row ${name}_$matrix 1 9; done
        for name in RSRC CSRC; do random_row ${name}_$matrix -1 1; done
        for name in I J; do random_row $name$matrix 1 9; done
    done
}

# pblas TYPE RANKS PROBLEMS: on the input that is there. Every product must reach the engines, and every invalid call the
# tester's own PB_Cabort. In complex types it skips the form that syrk or herk lacks.
pblas() {
    local routine routines=(gemm syrk trsm) passed skipped
    [[ $1 == [sd] ]] || routines+=(herk)
    run -0 mpi -np "$2" env EVENER_OPTIONS="$ALWAYS,mem=64M" EVENER_VERBOSE=1 LD_PRELOAD="$DROPIN:$RUNTIME" \
        "$TESTERS/$1pb3tst"
    says "Error-exit tests completed"
    counts 0 'ERROR\|FAIL[^E]'
    for routine in "${routines[@]}"; do
        read -r passed skipped < <(awk "/P${1^}${routine^^} +$3 +[0-9]+ +0 / { print \$4, \$6 }" <<<"$output")
        ((passed + skipped == $3 && skipped <= $3 / 4))
        counts "$passed" "evener: .*p$1${routine}_ .*: \(offloaded\|on the CPU: this process had nothing to multiply\): "
    done
}

only_ours() {
    sed -E '/GEMM|SYRK|HERK|TRSM/! s/^(P\w+ +)T/\1F/' "$TESTERS/P${1^}BLAS3TST.dat"
}

@test "it exports its routines' names and needs only libc" {
    exports_only p{s,d,c,z}{gemm,syrk,trsm}_ p{c,z}herk_
}

@test "the PBLAS testers pass" {
    [[ -x $TESTERS/dpb3tst ]] || skip "needs scalapack-mpi-test"
    for type in s d c z; do
        only_ours $type >"P${type^}BLAS3TST.dat"
        pblas $type 4 16
    done
}

@test "the PBLAS testers pass on random descriptors" {
    [[ -x $TESTERS/dpb3tst ]] || skip "needs scalapack-mpi-test"
    for run in d:1:2 z:2:3; do
        IFS=: read -r type seed columns <<<"$run"
        {
            only_ours "$type" | sed -e '11 s/.*/1/; 12 s/.*/2/' -e "13 s/.*/$columns/; 15 q"
            random_problems "$seed"
            only_ours "$type" | sed -n '/GEMM/,$ p'
        } >"P${type^}BLAS3TST.dat"
        pblas "$type" $((2 * columns)) 12
    done
}

@test "ScaLAPACK's own tester of inverses passes" {
    [[ -x $TESTERS/../xzinv ]] || skip "needs scalapack-mpi-test"
    sed -E '/number of (problems sizes|NB)/ s/^4/2/; /values of N$/ s/^2 5 10 /5 /' "$TESTERS/../INV.dat" >INV.dat
    run -0 mpi -np 4 env EVENER_OPTIONS=offload=always,backend=simulated EVENER_VERBOSE=1 LD_PRELOAD="$DROPIN:$RUNTIME" \
        "$TESTERS/../xzinv"
    says "80 tests completed and passed"
    for routine in gemm herk trsm; do grep -q "pz${routine}_ .*: offloaded" <<<"$output"; done
}

@test "pdpotrf reaches the engines, and evener exec tells of it" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    LD_PRELOAD=$RUNTIME mpi -np 1 "$EVENER" exec --report report.json -o "$ALWAYS" -- "$BENCH" -wp1 -b32 -f potrf 128 : \
        -np 1 "$EVENER" exec -o "$ALWAYS" -- "$BENCH" -wp1 -b32 -f potrf 128
    mv report.json.0 report.json
    # The last block is the other rank's.
    report_has '[.pdsyrk, .pdtrsm] | map(.calls, .offloaded) == [6, 4, 6, 6]'
}

# Each rank needs an eighth of A and of B. All have half of that part of A, and every other one a quarter of B's, so 11
# eighths travel. With A transposed, each has a quarter of both parts. Keeping C would move 32 eighths or more.
@test "a long k is split so that ranks fetch the least" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    for run in -w:11 -wt:12; do
        run -0 mpi -np 8 env EVENER_OPTIONS=offload=always,gpus=none EVENER_VERBOSE=2 LD_PRELOAD="$DROPIN:$RUNTIME" \
            "$BENCH" "${run%:*}" -p2 -b8 64 64 10240
        counts 16 "keep=none"
        moved=$(grep -oP 'bytes_moved=\K\d+' <<<"$output" | paste -sd+)
        ((moved == 2 * 8 * (${run#*:} * 64 * 10240 / 8 + 7 * 64 * 64)))
    done
}

@test "linked, on changing grids, with a C of NaN, ranks that hold nothing, and one GPU among them" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    products=(1x2 small 2x2 small ones:3:4 1x5 ones:2:1 5x1 ones:2:1 ones:70:3)
    EVENER_VERBOSE=1 run -0 mpi -np 1 env EVENER_OPTIONS="$ALWAYS" "$PROGRAM" "${products[@]}" : \
        -np 4 env EVENER_OPTIONS=offload=always,gpus=none,message=1000 "$PROGRAM" "${products[@]}"
    counts 6 "offloaded"
    counts 6 .
}

@test "when the GPUs fail, a product that adds to C is still right, and each rank says so once" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    for operation in 1 6; do
        EVENER_SIMULATED_FAULT=$operation EVENER_OPTIONS=offload=always,backend=simulated,gpus=0 \
            run -0 mpi -np 2 "$PROGRAM" 1x2 add ones:200:8 ones:200:8 small
        counts 2 "^evener: .*GPU"
        counts 2 .
    done
}

@test "a call counts as offloaded only where a GPU did it" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    local exec=("$EVENER" exec --report report.json -o) options=offload=always,backend=simulated,gpus=0,keep=c
    local program=(-- "$PROGRAM" 1x4 ones:192:64 ones:192:64)
    EVENER_VERBOSE=2 LD_PRELOAD=$RUNTIME run -0 mpi -np 1 "${exec[@]}" "$options" "${program[@]}" : \
        -np 1 "${exec[@]}" "$options,mem=8" "${program[@]}" : \
        -np 1 env EVENER_SIMULATED_FAULT=6 "${exec[@]}" "$options" "${program[@]}" : \
        -np 1 "${exec[@]}" "$options" "${program[@]}"
    counts 2 ": offloaded"
    counts 2 "at=0,0: offloaded: keep=c"
    counts 2 "at=0,1: on the CPU: the GPUs have no room for it: keep=c"
    counts 1 "at=0,2: on the CPU: a GPU failed: keep=c"
    counts 1 "at=0,2: on the CPU: the GPUs have failed: keep=c"
    counts 2 "at=0,3: on the CPU: this process had nothing to multiply: keep=c"
    for rank in 0 1 2 3; do
        mv report.json.$rank report.json
        report_has ".pdgemm | .calls == 2 and .offloaded == $((rank == 0 ? 2 : 0))"
    done
}

@test "twelve ranks share one GPU" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    EVENER_OPTIONS=$ALWAYS,gpus=0 EVENER_VERBOSE=2 run -0 mpi -np 12 "$PROGRAM" 3x4 ones:64:4
    counts 12 "offloaded"
}

@test "one rank multiplies for all that share its GPU, and tells them whether that did the work" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    EVENER_OPTIONS=$ALWAYS,gpus=0,keep=gpu EVENER_VERBOSE=2 run -0 mpi -np 4 "$PROGRAM" 2x2 ones:200:8
    counts 1 "at=0,0: offloaded: keep=gpu entries=40000 "
    counts 3 "offloaded: keep=gpu entries=0 "
    EVENER_OPTIONS=offload=always,backend=simulated,gpus=0,keep=gpu EVENER_SIMULATED_FAULT=6 EVENER_VERBOSE=2 \
        run -0 mpi -np 4 "$PROGRAM" 2x2 ones:200:8
    counts 3 "on the CPU: the rank that worked for this one did not use their GPU"
}

@test "on a square grid, block-cyclic panels are deep and travel unpacked, or through shared memory" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    bytes=$((2 * 400 * 400 * 8))
    EVENER_OPTIONS=offload=always,gpus=none,shared=no EVENER_VERBOSE=2 run -0 mpi -np 4 "$PROGRAM" 2x2 ones:800:8
    counts 4 "keep=c .*steps=2 bytes_moved=$bytes bytes_shared=0 .*copying=0.0000"
    EVENER_OPTIONS=offload=always,gpus=none EVENER_VERBOSE=2 run -0 mpi -np 4 "$PROGRAM" 2x2 ones:800:8
    counts 4 "keep=c .*steps=2 bytes_moved=$bytes bytes_shared=$bytes "
}

@test "products that would not gain stay with ScaLAPACK, in silence unless asked" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    run -0 mpi -np 2 "$PROGRAM" 1x2 small ones:1400:64
    counts 0 .
    EVENER_VERBOSE=2 run -0 mpi -np 2 "$PROGRAM" 1x2 small ones:1400:64
    counts 2 "m=1400 .*own ScaLAPACK: .*would not repay"
    counts 2 .
}

@test "small products send nothing, so a rank may lack the library" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    # shellcheck disable=SC2046 # several flags
    mpicc -D_GNU_SOURCE -o plain "$SOURCE/tests/scalapack.c" $(configured SCALAPACK_LIBS) -lm
    products=(1x2 small ones:70:3 2x1 small)
    EVENER_VERBOSE=2 run -0 mpi -np 1 "$PROGRAM" "${products[@]}" : -np 1 ./plain "${products[@]}"
    counts 0 .
}

@test "offload=always on one rank holds for the large products of its grid" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    EVENER_VERBOSE=2 run -0 mpi -np 1 env EVENER_OPTIONS=gpus=none "$PROGRAM" 1x2 ones:1400:64 : \
        -np 1 env EVENER_OPTIONS=offload=always,gpus=none "$PROGRAM" 1x2 ones:1400:64
    counts 2 "on the CPU: there is no GPU: keep="
    counts 2 .
}

@test "on a host with no GPU and no model, the time of a long product is predicted" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    EVENER_OPTIONS=gpus=none EVENER_VERBOSE=1 run -0 mpi -np 2 "$PROGRAM" 1x2 ones:6400:64
    # Other work on the host may make the ranks unequal enough to gain.
    counts 1 'own ScaLAPACK: predicted at\|on the CPU: .* predicted=[0-9.]*[1-9]'
    grep -qx '# type: d' "$XDG_CACHE_HOME"/evener/devices/*.model
}

@test "one rank's bad options are reported once, and all use ScaLAPACK" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    run -0 mpi -np 1 env EVENER_OPTIONS=offload=always,gpus=none "$PROGRAM" 1x2 small small : \
        -np 1 env EVENER_OPTIONS=offload=always,colour=red "$PROGRAM" 1x2 small small
    counts 1 "rank 1 on .*colour"
    counts 1 .
}

@test "when one rank's GPU fails, or has no room, its CPU finishes" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    EVENER_VERBOSE=1 run -0 mpi -np 1 env EVENER_OPTIONS=offload=always,backend=simulated,gpus=0,mem=8 "$PROGRAM" 1x2 \
        ones:200:8 ones:200:8 : -np 1 env EVENER_OPTIONS=offload=always,backend=simulated,gpus=1,mem=100K \
        EVENER_SIMULATED_FAULT=30 "$PROGRAM" 1x2 ones:200:8 ones:200:8
    counts 2 "on the CPU: the GPUs have no room for it: keep="
    counts 1 "GPU 1 has failed"
    counts 3 .
}

@test "if one rank cannot start a thread, all leave the product to ScaLAPACK" {
    [[ -x $PROGRAM ]] || skip "needs ScaLAPACK"
    compile threadless.so threadless -shared -fPIC
    export EVENER_OPTIONS=offload=always,gpus=none EVENER_VERBOSE=1
    run -0 mpi -np 1 "$PROGRAM" 1x2 ones:100:8 : -np 1 env LD_PRELOAD="$PWD/threadless.so:$RUNTIME" "$PROGRAM" 1x2 ones:100:8
    counts 1 "own ScaLAPACK: rank 1 on .*cannot start a thread"
    counts 1 .
}
