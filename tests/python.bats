load common
load dropin/common

export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$SOURCE/python EVENER_LIBRARY=$BUILD/lib/.libs/libevener.so.0

python() {
    LD_PRELOAD=$RUNTIME timeout -k 5 240 "$INTERPRETER" -W error "$@"
}

setup_file() {
    INTERPRETER=$(python_with numpy) || { lacking "needs NumPy" || return 0; }
    export INTERPRETER
}

@test "matmul on the CPU" {
    EVENER_OPTIONS=gpus=none python "$SOURCE/tests/python/test_matmul.py"
}

@test "matmul on the GPU" {
    EVENER_OPTIONS=$ALWAYS python "$SOURCE/tests/python/test_matmul.py"
}

@test "matmul on arrays that lie on the simulated GPU" {
    EVENER_OPTIONS=backend=simulated,measure=no python "$SOURCE/tests/python/test_dlpack.py"
}

arrays_of() {
    "$INTERPRETER" -c "import importlib.util as u; exit(not u.find_spec('$1'))" || skip "needs $1"
    EVENER_OPTIONS=measure=no python -W default "$SOURCE/tests/python/test_dlpack.py" "$1"
}

# bats test_tags=gpu
@test "matmul on PyTorch's arrays" {
    arrays_of torch
}

# bats test_tags=gpu
@test "matmul on CuPy's arrays" {
    arrays_of cupy
}

@test "solve, inv and cholesky, on the CPU and on the GPU" {
    EVENER_OPTIONS=gpus=none python "$SOURCE/tests/python/test_linalg.py"
    EVENER_OPTIONS=$ALWAYS python "$SOURCE/tests/python/test_linalg.py"
}

@test "models and partitioning" {
    python "$SOURCE/tests/python/test_models.py"
}

@test "it finds the library through the evener on the PATH, and has the same version" {
    EVENER_LIBRARY='' PATH=$BUILD/tools:$PATH run -0 python -c 'import evener; print(evener.algorithms(), evener.__version__)'
    says optimal
    [ "Evener ${output##* }" = "$("$EVENER" --version)" ]
}

@test "a missing library and bad options are named" {
    EVENER_LIBRARY=$PWD/none.so run python -c 'import evener; evener.algorithms()'
    refused none.so EVENER_LIBRARY
    EVENER_OPTIONS=colour=red run python -c 'import evener; evener.matmul([1.0], [1.0])'
    refused ValueError colour
}
