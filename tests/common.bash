# Shared by the bats files. `make check` sets BUILD and SOURCE; each test runs in an empty folder of its own.
# shellcheck disable=SC2034,SC2154 # bats sets status and output; the tests use the paths
bats_require_minimum_version 1.5.0
set -o pipefail

BUILDER=$BUILD/tools/builder
PARTITIONER=$BUILD/tools/partitioner
EVENER=$BUILD/tools/evener
MXM=$BUILD/routines/mxm/mxm_col
LIBMXM=$BUILD/routines/mxm/.libs/libmxm_col.so

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_odls_base_sigkill_timeout=0
# Test files run side by side, so a rank that waits must not hold a core.
export OMPI_MCA_mpi_yield_when_idle=1
# MPI's hwloc would start each OpenCL driver, which is slow and leaves that driver's cache in the test's folder.
export HWLOC_PLUGINS_BLACKLIST=hwloc_opencl,hwloc_gl,${HWLOC_PLUGINS_BLACKLIST:-}

# The tests may be run from inside a batch job.
unset SLURM_JOB_ID SLURM_JOBID PE_HOSTFILE NSLOTS PBS_NODEFILE

# bats 1.8 takes a skip in setup_file for a failure. There, `lacking REASON` fails instead, and setup_file ends in
# `|| is_lacking`; then each test is skipped.
lacking() {
    [[ -z ${BATS_TEST_TMPDIR:-} ]] || skip "$1"
    export LACKING=$1
    return 1
}

is_lacking() {
    [[ -n ${LACKING:-} ]]
}

setup() {
    ! is_lacking || skip "$LACKING"
    cd "$BATS_TEST_TMPDIR" || return
    export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
}

# mpirun that cannot hang the suite.
mpi() {
    timeout -k 5 240 mpirun "$@" </dev/null
}

# The last `run` printed this text.
says() {
    [[ $output == *"$1"* ]] || {
        printf 'expected: %s\ngot: %s\n' "$1" "$output"
        return 1
    }
}

# The last `run` failed by itself, not by a signal or the time limit, and printed each of these texts.
refused() {
    ((status > 0 && status < 124)) || {
        printf 'status %s\n%s\n' "$status" "$output"
        return 1
    }
    local text
    for text; do says "$text" || return; done
}

# Waits up to a minute for a command to succeed.
eventually() {
    local try
    for ((try = 0; try < 600; try++)); do
        "$@" && return
        sleep 0.1
    done
    return 1
}

# The process is gone, or only waits to be reaped.
ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# Even with -e, jq 1.6 succeeds on empty input.
jq() {
    if [[ $1 == -e* ]]; then command jq "$@" | grep .; else command jq "$@"; fi
}

# The partitioner's JSON, for the arguments after the first, satisfies the jq condition $1.
gives() {
    "$PARTITIONER" --json "${@:2}" >json || return
    jq -e "$1" json || { cat json; false; }
}

subcommands() {
    "$EVENER" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p'
}

# The first interpreter that has these modules.
python_with() {
    local candidate
    for candidate in "${PYTHON:-python3}" /usr/bin/python3; do
        "$candidate" -c "import $1" 2>/dev/null && echo "$candidate" && return
    done
}
