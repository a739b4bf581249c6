#!/usr/bin/env bats
# evener solve, and Cholesky as a routine library.
load common

# mtx FILE ROWS COLUMNS ENTRY...
mtx() {
    printf '%s\n' '%%MatrixMarket matrix array real general' "$2 $3" "${@:4}" >"$1"
}

@test "solutions and backward errors agree with NumPy's, on the CPU and on the GPU" {
    python=$(python_with scipy) || skip "no Python has NumPy and SciPy"
    "$python" "$SOURCE/tests/solve.py" "$EVENER" solve --gpus none
    "$python" "$SOURCE/tests/solve.py" "$EVENER" solve --backend "$GPU_BACKEND" --gpus 0 --cores none
}

@test "it says what is wrong, and leaves the old output" {
    mtx good.mtx 2 2 2 0 0 4
    mtx singular.mtx 2 2 1 2 2 4
    mtx nan.mtx 2 2 1 nan 2 4
    mtx b.mtx 2 1 2 2
    mtx long.mtx 3 1 1 2 3
    run -0 "$EVENER" solve --gpus none good.mtx b.mtx -o x.mtx
    says "dgesv, n = 2, nrhs = 1" "Backward error = 0"
    cp x.mtx first
    while IFS=: read -r files message; do
        # shellcheck disable=SC2086 # two names
        run "$EVENER" solve --gpus none $files -o x.mtx
        refused "$message"
    done <<'END'
singular.mtx b.mtx:singular.mtx: the matrix is singular
nan.mtx b.mtx:the solution is not finite
b.mtx b.mtx:b.mtx is 2 x 1; it must be a square matrix
good.mtx long.mtx:good.mtx has 2 rows and long.mtx has 3
good.mtx none.mtx:none.mtx: No such file
good.mtx:name two matrices and the output
END
    cmp x.mtx first
    [ "$(echo x.mtx* .x.mtx*)" = "x.mtx .x.mtx*" ]
}

@test "the builder measures Cholesky on a CPU and a GPU, and evener plot draws it" {
    builder=("$BUILD/tools/builder" -l cholesky -U 3 -s 2 -r 2 -R 3)
    run -0 mpi -np 1 "${builder[@]}" -o backend=cpu,threads=1 : -np 1 "${builder[@]}" -o "backend=$GPU_BACKEND,g=0,threads=1,arithmetic=native"
    run -1 grep '^# arithmetic' models-001/*.model
    [ "$(grep -lx '# unit-flops: 333333' models-001/*.model | wc -l)" -eq 2 ]
    grep -qx "# backend: $GPU_BACKEND" models-001/*.model
    "$EVENER" plot speed -o speed.svg
    grep -q FLOP/s speed.svg
}
