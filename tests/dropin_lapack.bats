# Other people's programs, unchanged, on the drop-in's LAPACK. With LAPACK_TESTS=all, Netlib's testers get their own
# sizes in every type, which takes minutes.
# shellcheck disable=SC2154 # needs_wheels sets its variables
load common
load dropin/common
load dropin/lapack

TESTERS=${LAPACK_TESTERS:-$DEBIAN_LIBRARIES/lapack}

# tester OPTIONS PROGRAM: on the reference LAPACK and BLAS, and the file `input`.
tester() {
    [[ -x $TESTERS/$2 ]] || skip "needs liblapack-test"
    (ulimit -s unlimited && LD_LIBRARY_PATH=$TESTERS:$NETLIB${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
        preloaded "$ALWAYS,measure=no,$1" "$TESTERS/$2" <input >printed 2>calls)
    run -0 cat printed
    [[ ${output,,} != *fail* && $output != *'***'* ]] || { echo "$output" && false; }
}

# linear TYPE OPTIONS SIZES: the GE and PO paths. Their invalid calls must reach xerbla.
linear() {
    local count edit
    count=$(wc -w <<<"$3")
    edit="2s/^7/$count/; 3s/.*/$3/; 4s/^7/$count/; 5s/.*/$3/"
    [[ $LAPACK_TESTS == all ]] || edit+='; 6s/^3/1/; 7s/.*/5/; 8s/^5/1/'
    sed -E "$edit; 17,\$ { /^.(GE|PO) /!d }" "$TESTERS/$1test.in" >input
    tester "$2" "xlintst$1"
    counts 4 "passed the tests of the error exits"
    counts 4 "All tests for .* passed the threshold"
    [ "$(awk '/offloaded($|;)/ { print $2 }' calls | sort -u | grep -cxE "$1(po|ge)(trf|sv|tri)_")" -eq 6 ]
}

@test "Netlib's testers pass the GE and PO paths on the GPU" {
    for type in s d c z; do
        linear "$type" gpus=0 "$([[ $LAPACK_TESTS == all ]] && echo 0 1 2 3 5 10 50 || echo 0 9)"
        grep -q "^evener: ${type}getrs_ .*: offloaded$" calls
        run -1 grep -E '(trf|trs|sv|tri)_ .*(on the CPU|own LAPACK): ' <(grep -vE 'nothing to do|is singular' calls)
    done
}

@test "they pass the triangular path, whose trtrs is offloaded" {
    for type in s d c z; do
        sed -E '2s/^7/2/; 3s/.*/0 9/; 4s/^7/2/; 5s/.*/0 9/; 8s/^5/1/; 17,$ { /^.TR /!d }' "$TESTERS/${type}test.in" >input
        tester gpus=0 "xlintst$type"
        counts 1 "passed the tests of the error exits"
        counts 1 "All tests for .* passed the threshold"
        grep -q "^evener: ${type}trtrs_ .*: offloaded$" calls
    done
}

# The real card's solver takes some 100 KiB for itself.
@test "they pass with matrices that do not fit on it" {
    local memory=5K size=22 types=(d)
    [[ $GPU_BACKEND == simulated ]] || memory=160K size=132
    [[ $LAPACK_TESTS != all ]] || types=(s d c z)
    for type in "${types[@]}"; do
        linear "$type" "gpus=0,mem=$memory" "$size"
    done
}

@test "they pass with the updates in int8" {
    local size=24 types=(d)
    [[ $LAPACK_TESTS != all ]] || size="20 50 132" types=(d z)
    for type in "${types[@]}"; do
        linear "$type" gpus=0,arithmetic=int8-always "$size"
        grep -q "^evener: ${type}getrf_ .*: offloaded; so far int8=[1-9]" calls
    done
}

@test "Netlib's testers pass the symmetric eigenvalue path on the GPU" {
    for type in s d c z; do
        sed -E "$([[ $LAPACK_TESTS == all ]] || echo '2s/^6/2/; 3s/.*/1 5/; 4s/^5/1/; 9s/^T/F/')" "$TESTERS/sep.in" >input
        tester gpus=0 "xeigtst$type"
        says "All tests for ${type^}ST drivers  passed the threshold"
        grep -qE "^evener: $type(sy|he)evd_ m=5 .*: offloaded$" calls
        run -1 grep -E 'evd_ .*(on the CPU|own LAPACK): ' <(grep -v 'nothing to do' calls)
    done
}

# Sets `python`.
needs_debians_python() {
    python=${DEBIAN_PYTHON:-/usr/bin/python3}
    "$python" -Ic 'import scipy; assert "dist-packages" in scipy.__file__' || skip "needs python3-scipy"
}

@test "Debian's NumPy and SciPy run unchanged" {
    needs_debians_python
    linalg_runs_unchanged "$python"
}

@test "pip's NumPy and SciPy run unchanged, and their LAPACK works under all its names" {
    needs_wheels
    linalg_runs_unchanged "$python"
    lapack_works "$python" "$wheel" 64 scipy_%s_64_ scipy_LAPACKE_%s64_
}

@test "the exit of a forked child leaves the GPU to its parent" {
    needs_wheels
    reported -o "$ALWAYS,gpus=0" -- "$python" -Ic '
import os, sys, numpy, scipy.linalg
a = numpy.eye(300) + numpy.random.default_rng(1).random((300, 300)) / 300
for type in "dfD":
    assert numpy.allclose(scipy.linalg.lu_solve(scipy.linalg.lu_factor(a.astype(type)), a.sum(1).astype(type)), 1, 1e-3)
    if os.fork() == 0:
        sys.exit()
    assert os.wait()[1] == 0'
    all_offloaded {d,s,z}getrf
}

@test "Debian's LAPACKE works, which finds its LAPACK and BLAS in other libraries" {
    needs_debians_python
    [[ -e $DEBIAN_LIBRARIES/liblapacke.so.3 ]] || skip "needs liblapacke"
    lapack_works "$python" liblapacke.so.3 32 %s_ LAPACKE_%s
}

@test "the program's gemm finishes what a failed GPU leaves, and its LAPACK takes over" {
    needs_debians_python
    for operation in 14 40; do
        EVENER_SIMULATED_FAULT=$operation run -0 preloaded offload=always,backend=simulated,gpus=0 \
            "$python" -I "$SOURCE/tests/dropin/lapack.py" liblapack.so.3 32 %s_ -
        counts 1 "on the CPU: a GPU failed"
        says "own LAPACK: the GPUs have failed"
    done
}

@test "without the GPU's solver, the program's LAPACK works and its products are still offloaded" {
    needs_debians_python
    LD_LIBRARY_PATH=$TESTERS:$NETLIB EVENER_SIMULATED_FAULT=solver run -0 preloaded offload=always,backend=simulated,gpus=0 \
        "$python" -Ic 'import numpy; print(numpy.linalg.solve(2 * numpy.eye(9), numpy.ones(9)).sum())'
    says 4.5
    counts 1 "^evener: the simulated solver is not installed"
    counts 1 "dgesv_ m=9 n=9 nrhs=1 .*: own LAPACK: the GPUs' back end lacks this routine"
    grep -q "dgemm_ .*: offloaded" <<<"$output"
}

@test "Octave runs unchanged" {
    octave=${OCTAVE:-octave-cli}
    command -v "$octave" || skip "needs octave"
    unchanged "$octave" --norc --no-history --quiet --eval "
        a = mod(magic(30), 17); b = mod(magic(30), 11); h = a' * a + eye(30); r = chol(h); [~, bad] = chol(h - 900 * eye(30));
        disp([norm(a * (a \\ b) - b), norm(h * (h \\ b) - b), norm(r' * r - h), norm(inv(a) * a - eye(30)), ...
              norm(chol2inv(r) * h - eye(30))] < 1e-8); disp(bad)"
    all_offloaded d{getrf,getrs,getri,potrf,potrs,potri}
}
