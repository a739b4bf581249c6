#!/usr/bin/env bats
# arithmetic=int8 through every way in. tests/unit/int8.c holds the arithmetic itself to its bound.
load common
load dropin/common

ON_GPU=(--backend "$GPU_BACKEND" --gpus 0 --cores none)

# with_numpy PROGRAM
with_numpy() {
    local python
    python=$(python_with numpy) || skip "needs NumPy"
    PYTHONPATH=$SOURCE/python EVENER_LIBRARY=$BUILD/lib/.libs/libevener.so.0 LD_PRELOAD=$RUNTIME \
        "$python" -B -c "import evener, numpy as np; a = np.random.default_rng(1).normal(size=(24, 700)); $1"
}

@test "the builder measures it, and mxm_col takes it from the distribution and reports it" {
    mpi -np 1 "$BUILDER" -l "$LIBMXM" -o "k=32,backend=$GPU_BACKEND,g=0,arithmetic=int8-always" -U4 -s2 --time-limit 5
    grep -q 'rate.int8-product' models-001/*.model
    "$PARTITIONER" -l "$LIBMXM" -o n=200
    run -0 mpi -app appfile_mxm
    says "Int8 = 100% of the work"
    says "0% fell back"
    says "Result = PASS"
    run -0 --separate-stderr mpi -np 1 "$MXM" -g0 --normal --repeat 2 --json
    jq -e '.check == "pass" and .int8.share == 1 and .int8.fallback == 0 and .int8.moduli >= 14' <<<"$output"
    run mpi -np 1 "$MXM" -g0 --normal --spoil entry
    refused "the product is wrong"
    run mpi -np 1 "$MXM" -g0 -o arithmetic=native
    refused "was made for arithmetic=int8-always"
}

@test "evener run stays native on request, and keeps the two arithmetics' models apart" {
    run -0 --separate-stderr "$EVENER" run -n 160 -k 32 --type z "${ON_GPU[@]}" --time-limit 1 --json --arithmetic native
    jq -e '.check == "pass" and .int8.share == 0' <<<"$output"
    run -0 --separate-stderr "$EVENER" run -n 160 -k 32 --type z "${ON_GPU[@]}" --time-limit 1 --json --arithmetic int8-always
    jq -e '.check == "pass" and .int8.share == 1' <<<"$output"
    [ "$(grep -rl --include='*.model' 'rate.int8-product' "$XDG_CACHE_HOME" | wc -l)" -eq 1 ]
}

@test "auto is the default, and reaches mxm_col through the distribution, which tells what ran" {
    mpi -np 1 "$BUILDER" -l "$LIBMXM" -o "k=32,backend=$GPU_BACKEND,g=0" -U4 -s2 --time-limit 2
    grep -q 'rate.int8-product' models-001/*.model
    for case in 1e6:0 1e12:100; do
        sed -i -E "s/(rate.product:).*/\1 1e8/; s/(rate.int8-product:).*/\1 ${case%:*}/" models-001/*.model
        "$PARTITIONER" -l "$LIBMXM" -o n=200
        run -0 mpi -np 1 "$MXM" -g0
        says "Int8 = ${case#*:}% of the work"
        says "Result = PASS"
    done
    run -0 --separate-stderr mpi -np 1 "$MXM" -g0 -o arithmetic=native --json
    jq -e '.check == "pass" and .int8.share == 0' <<<"$output"
}

@test "an unknown arithmetic is refused by name" {
    run "$EVENER" run -n 100 --arithmetic fp8
    refused "arithmetic is 'fp8'; it must be native, int8, int8-always or auto"
    run "$EVENER" exec --gpus none --arithmetic fp8 -- true
    refused "arithmetic is 'fp8'"
    run mpi -np 1 "$BUILDER" -l "$LIBMXM" -o arithmetic=fp8 -U4
    refused "arithmetic is 'fp8'"
}

@test "Python tallies what ran in int8 and what fell back" {
    EVENER_OPTIONS=$ALWAYS,gpus=0,arithmetic=int8 with_numpy '
flops = 2 * 24 * 24 * 700
assert abs(evener.matmul(a, a.T.copy()) - a @ a.T).max() < 1e-11
assert evener.tally()[:2] == (flops, 0) and evener.tally().moduli >= 14, evener.tally()
assert (evener.matmul(a, np.eye(700, 24)) == a[:, :24]).all()
assert evener.tally()[:2] == (2 * flops, 0), evener.tally()
assert np.isnan(evener.matmul(a, a.T * np.nan)).all()
assert evener.tally()[:2] == (2 * flops, flops), evener.tally()
assert abs(evener.matmul(a, a.T) - a @ a.T).max() < 1e-11
assert evener.tally().int8 == 2 * flops + 24 * 25 * 700, evener.tally()'
}

@test "evener multiply and evener solve report both" {
    with_numpy 'np.save("a.npy", a); np.save("b.npy", a.T); np.save("wild.npy", a ** 101); np.save("other.npy", a[::-1, ::-1].T ** 101)
np.save("square.npy", a[:, :24])'
    run -0 "$EVENER" multiply a.npy b.npy -o c.npy "${ON_GPU[@]}" --arithmetic int8-always
    says "Int8 = 100% of the work"
    run -0 "$EVENER" multiply b.npy a.npy -o thin.npy "${ON_GPU[@]}" --arithmetic int8
    says "Int8 = 0% of the work"
    run -0 --separate-stderr "$EVENER" multiply wild.npy other.npy -o d.npy "${ON_GPU[@]}" --arithmetic int8-always --json
    jq -e '.check == "pass" and .int8.fallback == 1' <<<"$output"
    run -0 "$EVENER" solve square.npy a.npy -o x.npy "${ON_GPU[@]}" --arithmetic auto
    says "Int8 = 0% of the work"
    run -0 --separate-stderr "$EVENER" solve square.npy a.npy -o y.npy "${ON_GPU[@]}" --arithmetic int8-always --json
    jq -e '.int8.share > 0.5 and .backward_error < 1e-15' <<<"$output"
}

@test "the drop-ins use it, and say so" {
    [[ -x $BUILD/tests/scalapack ]] || skip "needs ScaLAPACK"
    cat >ones.c <<'END'
void dgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *, int *, double *, double *, int *);
int main(void)
{
    static double a[800], c;
    int one = 1, k = 800;
    for (int i = 0; i < k; i++)
        a[i] = 3;
    dgemm_("T", "N", &one, &one, &k, a, a, &k, a, &k, &c, &c, &one);
    return c != 21600;
}
END
    cc -o ones ones.c -lblas
    run -0 preloaded "$ALWAYS,gpus=0,arithmetic=int8" ./ones
    says "offloaded; so far int8=1600 fallback=0"
    EVENER_VERBOSE=1 EVENER_OPTIONS=$ALWAYS,gpus=0,arithmetic=int8 run -0 mpi -np 1 "$BUILD/tests/scalapack" 1x1 ones:200:16
    says "so far int8=1.6e+07 fallback=0"
}
