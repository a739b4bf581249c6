#!/usr/bin/env bats
# The places and states that a command may be started in.
# shellcheck disable=SC2016 # for inner shells
load common

QUICK=(-n 64 --time-limit 1 -k 32 --gpus none)

three() {
    printf '%s\n' '%%MatrixMarket matrix array real general' '1 1' 3 >three.mtx
}

is_nine() {
    [ "$(awk 'END { print $1 + 0 }' nine.mtx)" = 9 ]
    rm nine.mtx
}

@test "the child of one rank multiplies by itself" {
    three
    mpi -np 2 "$BUILD/tests/parent" "$EVENER" multiply three.mtx three.mtx -o nine.mtx
    is_nine
    mpi -np 2 sh -c '[ "$OMPI_COMM_WORLD_RANK" = 1 ] || "$0" multiply three.mtx three.mtx -o nine.mtx; exit' "$EVENER"
    is_nine
}

@test "ranks behind a wrapper still multiply together" {
    three
    mpi -np 2 timeout 200 "$EVENER" multiply three.mtx three.mtx -o nine.mtx --json | jq -e '.parts | length == 2'
    is_nine
}

@test "the child of one rank can start a job of its own" {
    run -0 mpi -np 2 --bind-to none "$BUILD/tests/parent" "$EVENER" run "${QUICK[@]}"
    says "Result = PASS"
}

@test "a shell with only a Slurm job's number uses this host" {
    three
    export SLURM_JOB_ID=7 SLURM_JOBID=7
    timeout 200 "$EVENER" multiply three.mtx three.mtx -o nine.mtx
    is_nine
    run -0 timeout 200 "$EVENER" run "${QUICK[@]}"
    says "Result = PASS"
}

@test "multiply says why a GPU is left out, and uses the others" {
    three
    export CUDA_VISIBLE_DEVICES=0,1
    for case in "busy:1:is busy" "driver:0:driver is too old"; do
        IFS=: read -r fault gpus reason <<<"$case"
        EVENER_SIMULATED_FAULT=$fault "$EVENER" multiply three.mtx three.mtx -o nine.mtx --backend simulated --json \
            >json 2>errors
        jq -e ".parts[0].gpus == $gpus" json
        [ "$(grep -c "$reason" errors)" = 1 ]
        is_nine
    done
}

@test "a lone host's name may be all digits" {
    unshare --net --uts ip link || skip "it needs namespaces and iproute2"
    run -0 timeout 200 unshare --net --uts sh -ec 'ip link set lo up; echo 012345678901 >/proc/sys/kernel/hostname
        "$0" run --keep kept "$@"; cd kept; mpirun -rf rankfile -app appfile_mxm </dev/null' "$EVENER" "${QUICK[@]}"
    [ "$(grep -c 'Result = PASS' <<<"$output")" = 2 ]
}

@test "a command waits for its children even if its parent ignores their ends" {
    run -0 timeout 200 env --ignore-signal=CHLD "$EVENER" run "${QUICK[@]}"
    says "Result = PASS"
}

@test "one host needs no MPI_THREAD_MULTIPLE" {
    [ "$(mpi -np 2 "$BUILD/tests/parent")" = "funneled" ]
}
